"""Search as people get it: by keyword, and also by meaning once embeddings are on."""

import logging

from docsluice.index import Index
from docsluice.schemas.records import Hit
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Step, Unavailable

log = logging.getLogger(__name__)


def search(index: Index, settings: Settings, query: str, limit: int = 10, project: str | None = None) -> list[Hit]:
    vector = _embedded(query, settings) if settings.embedding_name and query.strip() else None
    return index.search(query, limit, project, vector)


def _embedded(query: str, settings: Settings) -> list[float] | None:
    from docsluice.agents.models import runner
    from docsluice.agents.models.endpoint import Rejected, TimedOut
    from docsluice.gates.replies import Malformed

    try:
        return runner.counted(Step.EMBEDDING, lambda: runner.shared(settings).embedder.embed([query])[0])
    except (Unavailable, Rejected, TimedOut, Malformed) as fault:
        log.warning("searching by keyword only, as the query could not be embedded: %s", fault)
        return None
