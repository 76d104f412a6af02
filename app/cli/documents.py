"""Finding the documents that a person names."""

import os
from collections.abc import Iterable
from pathlib import Path

from docsluice.index import Index
from docsluice.schemas.records import Record
from docsluice.schemas.states import SetupError
from docsluice.streams import scan


def find(index: Index, names: Iterable[str]) -> list[Record]:
    """Each name is a doc_id, or the path or URI of a file or folder, which need not exist any more."""
    found: dict[str, Record] = {}
    for name in names:
        uri = name.rstrip("/") if "://" in name else scan.doc_id(Path(os.path.abspath(name)))
        matches = index.get([name]) or index.get([uri])
        matches = matches or {
            record.doc_id: record
            for record in index.records()
            if any(f"{each}/".startswith(f"{uri}/") for each in (record.doc_id, record.job.event.uri))
        }
        if not matches:
            raise SetupError(f"no document is known as {name}")
        found |= matches
    return list(found.values())
