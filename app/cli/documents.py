"""Finding the documents that a person names."""

import os
from collections.abc import Iterable
from pathlib import Path

from docsluice.index import Index
from docsluice.schemas.records import Record
from docsluice.schemas.states import SetupError, UsageError
from docsluice.streams import scan


def find(index: Index, names: Iterable[str]) -> list[Record]:
    """Each name is a doc_id, or the path or URI of a file or folder, which need not exist any more."""
    found: dict[str, Record] = {}
    for name in names:
        if not name:  # as a path, it would stand for all that is under the current folder
            raise UsageError("a document's name is empty")
        uri = name.rstrip("/") if "://" in name else scan.doc_id(Path(os.path.abspath(name)))
        # A path need not be valid UTF-8; a doc_id is.
        as_id, uri = (text.encode(errors="replace").decode() for text in (name, uri))
        matches = index.get([as_id]) or index.get([uri])
        matches = matches or {
            record.doc_id: record
            for record in index.records()
            if any(f"{each}/".startswith(f"{uri}/") for each in (record.doc_id, record.job.event.uri))
        }
        if not matches:
            raise SetupError(f"no document is known as {name}")
        found |= matches
    return list(found.values())
