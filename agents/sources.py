"""Fetching a document's bytes, from allowed places only. Originals are never moved, changed or deleted."""

import os
import stat
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, BinaryIO

from docsluice.agents import s3
from docsluice.schemas import uris
from docsluice.schemas.limits import MAX_FILE_BYTES
from docsluice.schemas.states import Reason, Unreadable

if TYPE_CHECKING:
    from docsluice.schemas.settings import Settings

FRESH_SECONDS, TICK_SECONDS = 2, 0.02


class NotFetched(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


class Large(Exception):
    """The file is larger than the caller wants to read just now."""


def fetch(
    uri: str, allowed: Sequence[str], *, up_to: float = MAX_FILE_BYTES, settings: "Settings | None" = None
) -> bytes:
    """Without `settings`, only local files are read."""
    if settings and uri.startswith(s3.SCHEME):
        return _download(uri, allowed, up_to, settings)
    if not uris.is_local(uri):
        raise NotFetched(Reason.NOT_ALLOWED, "the URI must begin with file:/// or s3://")
    try:
        with open(_resolve(uri, allowed), "rb", opener=_without_links_or_waiting) as file:
            before = os.fstat(file.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise NotFetched(Reason.SOURCE_UNAVAILABLE, "not a regular file")
            _check_size(before.st_size, up_to)
            data = file.read()
            steady = _stayed_the_same(file, before, data)
    except OSError as error:
        raise NotFetched(Reason.SOURCE_UNAVAILABLE, f"cannot read the file: {error.strerror}") from None
    if not steady:
        raise NotFetched(Reason.SOURCE_UNAVAILABLE, "the file changed while it was being read")
    return data


def _stayed_the_same(file: BinaryIO, before: os.stat_result, data: bytes) -> bool:
    after = os.fstat(file.fileno())
    if (before.st_size, before.st_mtime_ns) != (len(data), after.st_mtime_ns):
        return False
    age = time.time() - after.st_mtime
    if abs(age) > FRESH_SECONDS:
        return True
    # A write that had begun before we looked, or that fell in the same tick of the clock, leaves the time as it was.
    time.sleep(max(0, TICK_SECONDS - abs(age)))
    file.seek(0)
    return file.read() == data


def _download(uri: str, allowed: Sequence[str], up_to: float, settings: "Settings") -> bytes:
    # Some servers resolve these, and would then hand out a key outside the prefix.
    if {".", ".."} & set(uri.replace("\\", "/").split("/")) or "?versionId=" in uri:
        raise NotFetched(Reason.NOT_ALLOWED, "an S3 key must not hold ?versionId= or a folder named . or ..")
    if not any(f"{uri}/".startswith(f"{entry.rstrip('/')}/") for entry in allowed if entry.startswith(s3.SCHEME)):
        raise NotFetched(Reason.NOT_ALLOWED, "the object is outside DOCSLUICE_ALLOW")
    # A stalled server must count as an outage before the sandbox's time limit blames the file.
    seconds = (settings.ocr_seconds if up_to >= MAX_FILE_BYTES else settings.read_seconds) / 2
    try:
        data = s3.read(uri, settings.s3_endpoint, int(min(up_to, MAX_FILE_BYTES)) + 1, seconds)
    except s3.Refused as refusal:
        raise NotFetched(Reason.SOURCE_UNAVAILABLE, f"cannot read the object: {refusal}") from None
    _check_size(len(data), up_to)
    return data


def _resolve(uri: str, allowed: Sequence[str]) -> str:
    path = uris.local_path(uri)
    if not path.startswith("/") or path.startswith("//") or "\0" in path:
        raise NotFetched(Reason.NOT_ALLOWED, "a file URI must be file:/// and an absolute path, with no host")
    real = os.path.realpath(path)
    folders = (uris.local_path(entry) if entry.startswith("file:") else entry for entry in allowed)
    roots = (os.path.realpath(folder).rstrip("/") + "/" for folder in folders if "://" not in folder)
    if not any(map(f"{real}/".startswith, roots)):
        raise NotFetched(Reason.NOT_ALLOWED, "with links resolved, the file is outside DOCSLUICE_ALLOW")
    return real


def _without_links_or_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _check_size(size: int, up_to: float) -> None:
    if size > MAX_FILE_BYTES:
        raise Unreadable(Reason.TOO_LARGE, f"the file is larger than {MAX_FILE_BYTES >> 20:,} MiB")
    if size > up_to:
        raise Large
