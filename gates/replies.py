"""What all model replies have in common: one JSON object of a known shape, or nothing."""

import re
from typing import TypeVar

import msgspec

T = TypeVar("T")

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Malformed(Exception):
    """A reply that was not understood. The message names the fault and never quotes the reply."""


def parse(reply: str | bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply, type=shape)
    except msgspec.ValidationError:
        raise Malformed("a field is missing or has an unknown value") from None
    except (ValueError, RecursionError):
        raise Malformed("not JSON" if reply else "empty") from None


def unwrap(content: str) -> str:
    """Without the reasoning that some models put first, or the code fence that some put round their answer."""
    content = content.strip()
    if content.startswith("<think>"):
        content = content.partition("</think>")[2].strip()
    return fenced[1] if (fenced := _FENCED.fullmatch(content)) else content
