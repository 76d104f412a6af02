"""Finds the live build's chunks by their text, so that an unchanged one is not sent to a model again."""

import threading
from collections.abc import Collection

from docsluice.index import Index
from docsluice.schemas.codec import digest
from docsluice.schemas.events import Build
from docsluice.schemas.records import IndexedChunk

PAGE, BUILDS_KEPT = 200, 16

_numbers: dict[str, dict[str, int]] = {}  # by build and digest of text; without it, each batch would read all chunks
_lock = threading.Lock()


def twins(index: Index, live: Build | None, texts: Collection[str]) -> dict[str, IndexedChunk]:
    if live is None:
        return {}
    with _lock:
        numbers = _numbers[live.id] = _numbers.pop(live.id, {}) or _read_numbers(index, live)
        if len(_numbers) > BUILDS_KEPT:
            del _numbers[next(iter(_numbers))]
    wanted = sorted({numbers[key] for key in map(digest, texts) if key in numbers})
    return {chunk.content: chunk for chunk in index.chunks(live, wanted)}


def _read_numbers(index: Index, live: Build) -> dict[str, int]:
    pages = (index.chunks(live, range(first, first + PAGE)) for first in range(1, live.total + 1, PAGE))
    return {digest(chunk.content): chunk.metadata["chunk"] for page in pages for chunk in page}
