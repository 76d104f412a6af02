"""OpenSearch and SQLite behind one interface."""

from docsluice.index.base import Index
from docsluice.schemas.settings import Settings

__all__ = ["Index", "open_index"]


def open_index(settings: Settings, *, create: bool = False) -> Index:
    if settings.opensearch:
        from docsluice.index.opensearch import OpenSearchIndex

        return OpenSearchIndex(settings, create=create)
    from docsluice.index.sqlite import SqliteIndex

    return SqliteIndex(settings, create=create)
