"""The metadata that a chunk takes from its document's event."""

from typing import Any

from docsluice.schemas import uris
from docsluice.schemas.events import FileArrived

OUR_KEYS = frozenset(
    {"doc_id", "uri", "project", "file_name", "chunk", "chunks", "kind", "headings", "page", "page_end", "sheet"}
    | {"row_start", "row_end", "table", "dump", "ocr", "missing", "card", "review", "refined", "embedding_model"}
)


def labels(event: FileArrived) -> dict[str, Any]:
    """Upstream's keys stand beside ours. One that we use too is kept as `upstream_KEY`."""
    theirs = {
        f"upstream_{key}" if key.partition(".")[0] in OUR_KEYS else key: value for key, value in event.metadata.items()
    }
    ours = {"doc_id": event.doc_id, "uri": event.uri, "file_name": uris.file_name(event.uri), "project": event.project}
    return ours | theirs
