"""Bytes to text."""

from charset_normalizer import from_bytes

from docsluice.schemas.states import Reason, Unreadable


def decode(data: bytes) -> str:
    match = from_bytes(data).best()
    if match is None:
        raise Unreadable(Reason.GARBLED, "the bytes are not text in any known encoding")
    return str(match)
