"""Events and records to bytes and back."""

import hashlib
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec
import orjson

from docsluice.schemas.events import FileArrived

T = TypeVar("T")

MAX_METADATA_BYTES = 64 * 1024
MAX_METADATA_DEPTH = 10
MAX_METADATA_KEY = 1000  # OpenSearch stores no record with a very long key in it, even unindexed


class Undecodable(ValueError):
    """The message says what is wrong and where."""


def encode(value: object) -> bytes:
    return msgspec.json.encode(value)


def digest(*values: object) -> str:
    return hashlib.sha256(orjson.dumps(msgspec.to_builtins(values), option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


def decode(raw: bytes | str | None, kind: type[T]) -> T:
    # What we wrote ourselves takes one step, in half the time. The two below check more, and say what is wrong.
    if raw and kind not in (FileArrived, dict):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            return _decoder(kind).decode(raw)  # type: ignore[no-any-return,arg-type]
    try:
        fields = orjson.loads(raw or b"")
    except orjson.JSONDecodeError as error:
        raise Undecodable(f"not JSON: {error}") from None
    return convert(fields, kind)


@cache
def _decoder(kind: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


def convert(fields: Any, kind: type[T]) -> T:
    if isinstance(fields, dict):
        if isinstance(version := fields.get("schema_version"), int) and version > 1:
            raise Undecodable(f"schema_version {version} is newer than this release reads (1): upgrade docsluice")
        if kind is FileArrived:
            fields = {key: value for key, value in fields.items() if value is not None}
            check_metadata(fields.get("metadata"))
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise Undecodable(str(error)[:300]) from None


def check_metadata(metadata: object) -> None:
    """Metadata rides in every later event, so its size is what keeps them under Kafka's limit."""
    for parts in (key.split(".") for key in (metadata if isinstance(metadata, dict) else ())):
        # OpenSearch reads dots as nesting, and a mapping thousands of levels deep brings a node down.
        if len(parts) > MAX_METADATA_DEPTH or not all(map(str.strip, parts)):
            raise Undecodable(
                f"a key of metadata is blank, has a blank part between dots, or has {MAX_METADATA_DEPTH} dots"
            )
    level = [metadata]
    for _ in range(MAX_METADATA_DEPTH + 1):
        if any(len(key) > MAX_METADATA_KEY for outer in level if isinstance(outer, dict) for key in outer):
            raise Undecodable(f"a key of metadata is longer than {MAX_METADATA_KEY:,} characters")
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
    if level:
        raise Undecodable(f"metadata is nested more than {MAX_METADATA_DEPTH} deep")
    if len(orjson.dumps(metadata)) > MAX_METADATA_BYTES:
        raise Undecodable(f"metadata is larger than {MAX_METADATA_BYTES // 1024} KiB")
