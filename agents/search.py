"""Search as people get it: by keyword, and also by meaning once embeddings are on."""

import logging

from docsluice.index import Index
from docsluice.schemas.records import Hit
from docsluice.schemas.settings import Settings

log = logging.getLogger(__name__)


def search(index: Index, settings: Settings, query: str, limit: int = 10, project: str | None = None) -> list[Hit]:
    return index.search(query, limit, project)
