"""The index on OpenSearch. `opensearch_layout` says how a document is replaced in one write."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
from opensearchpy import RequestError, helpers

from docsluice.index import opensearch_layout as layout
from docsluice.index import opensearch_vectors as vectors
from docsluice.index import words
from docsluice.index.base import FORMAT_VERSION, Index, Milestones
from docsluice.index.opensearch_client import connect, translating_errors
from docsluice.index.opensearch_layout import Json
from docsluice.schemas.codec import convert, digest
from docsluice.schemas.events import Build
from docsluice.schemas.records import Batch, BatchKey, Hit, IndexedChunk, Record, chunk_id
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, SetupError, State, Unavailable

PAGE = 1000
HIT_FIELDS = ("id", "content", "metadata")
CHUNK_FIELDS = IndexedChunk.__struct_fields__
CONFLICT, REFUSED = 409, 400

_ENCODER = msgspec.json.Encoder()


class OpenSearchIndex(Index):
    def __init__(self, settings: Settings, *, create: bool) -> None:
        self.client = connect(settings)
        self._embedding_name = settings.embedding_name
        self.read_alias, self.all = settings.name, layout.write_alias(settings.name)
        with translating_errors():
            if not self.client.indices.exists(index=self.all):
                if not create:
                    raise SetupError(f"OpenSearch has no index {settings.name}: start `docsluice worker` to create it")
                self._create(settings)
            [found] = self.client.indices.get_mapping(index=self.all).values()
        if (version := found["mappings"]["_meta"]["docsluice_format"]) > FORMAT_VERSION:
            raise SetupError(
                f"index {settings.name} has format {version}, newer than this release reads: upgrade docsluice"
            )

    def _create(self, settings: Settings) -> None:
        body = layout.definition(settings.shards, vectors=bool(settings.embedding_name))
        body["aliases"] = layout.aliases(settings.name)
        try:
            self.client.indices.create(index=f"{settings.name}.1", body=body)
        except RequestError as error:
            if error.error != "resource_already_exists_exception":  # another worker may have come first
                raise SetupError(f"cannot create the index {settings.name}: {error}") from None

    def close(self) -> None:
        self.client.close()

    def _bulk(self, actions: Iterable[tuple[Json, Json]], *, wait: bool = False) -> list[int]:
        """The status of each item. A bulk reply is 200 even when its items failed."""
        lines = list(chain.from_iterable(actions))
        if not lines:
            return []
        with translating_errors():
            reply = self.client.bulk(
                body=_ENCODER.encode_lines(lines),
                index=self.all,
                require_alias=True,  # or a deleted index would come back as a bare one
                refresh="wait_for" if wait else "false",
                filter_path="items.*.status,items.*.error.type",
            )
        items = [result for item in reply["items"] for result in item.values()]
        for item in items:
            if item["status"] not in (200, 201, CONFLICT, REFUSED):
                raise Unavailable(f"OpenSearch answered {item['status']} {item['error']['type']} for a bulk item")
        if len(items) * 2 != len(lines):
            raise Unavailable("OpenSearch answered for only part of a bulk request")
        return [item["status"] for item in items]

    def _fetch(self, wanted: Sequence[tuple[str, str]]) -> Iterator[Json]:
        """Sources by (id, routing), as they are now, with no wait for a refresh."""
        for start in range(0, len(wanted), PAGE):
            docs = [{"_id": id_, "routing": routing} for id_, routing in wanted[start : start + PAGE]]
            with translating_errors():
                reply = self.client.mget(index=self.all, body={"docs": docs}, preference="_primary")
            for doc in reply["docs"]:
                if "error" in doc:  # not the same as "not found"
                    raise Unavailable(f"OpenSearch answered {doc['error']['type']} for a document")
                if doc["found"]:
                    yield doc["_source"]

    def _search(self, body: Json, index: str | None = None) -> Any:
        with translating_errors():
            return self.client.search(index=index or self.all, body=body, allow_partial_search_results="false")

    def _scroll(self, index: str, body: Json) -> Iterator[Json]:
        with translating_errors():
            for hit in helpers.scan(self.client, body, index=index, size=PAGE, preserve_order=True, scroll="30m"):
                yield hit["_source"]

    def _groups(self, query: Json, *fields: str) -> Iterator[tuple[list[Any], int]]:
        sources = [{field: {"terms": {"field": field, "missing_bucket": True}}} for field in fields]
        composite: Json = {"size": PAGE, "sources": sources}
        while True:
            reply = self._search({"size": 0, "query": query, "aggs": {"groups": {"composite": composite}}})
            groups = reply["aggregations"]["groups"]
            for bucket in groups["buckets"]:
                yield [bucket["key"][field] for field in fields], bucket["doc_count"]
            if len(groups["buckets"]) < PAGE:
                return
            composite["after"] = groups["after_key"]

    def get(self, doc_ids: Collection[str]) -> dict[str, Record]:
        keys = [digest(doc_id) for doc_id in doc_ids]
        records = (convert(source["record"], Record) for source in self._fetch([(key, key) for key in keys]))
        return {record.doc_id: record for record in records}

    def put(self, records: Sequence[Record], *, wait: bool = False) -> set[str]:
        statuses = self._bulk(map(_head, records), wait=wait)
        if REFUSED in statuses:
            raise Unavailable("OpenSearch refused a document's record: was the index's mapping changed?")
        return {record.doc_id for record, status in zip(records, statuses, strict=True) if status == CONFLICT}

    def records(
        self, state: State | None = None, project: str | None = None, *, after: str = "", limit: int | None = None
    ) -> Iterator[Record]:
        query = {"bool": {"filter": [_heads(state=state, project=project), {"range": {"head.doc_id": {"gt": after}}}]}}
        body = {"query": query, "sort": ["head.doc_id"], "_source": ["record"]}
        if limit:
            sources = (hit["_source"] for hit in self._search(body | {"size": limit})["hits"]["hits"])
        else:
            sources = (source for source in self._scroll(self.all, body))
        return (convert(source["record"], Record) for source in sources)

    def projects(self) -> list[str]:
        return [project for (project,), _ in self._groups(layout.HEAD, "head.project")]

    def tally(self, project: str | None = None) -> dict[tuple[State, Reason | None], int]:
        groups = self._groups(_heads(project=project), "head.state", "head.reason")
        return {(State(state), Reason(reason) if reason else None): count for (state, reason), count in groups}

    def milestones(self) -> Milestones:
        aggs = {"last": {"max": {"field": "head.published_at"}}, "oldest": {"min": {"field": "head.pending_since"}}}
        found = self._search({"size": 0, "query": layout.HEAD, "aggs": aggs})["aggregations"]
        return Milestones(found["last"]["value"], found["oldest"]["value"])

    def due(self, now: float, stuck_before: float, limit: int) -> list[str]:
        stuck = [{"term": {"head.state": State.PENDING}}, {"range": {"head.updated": {"lt": stuck_before}}}]
        either = [{"range": {"head.retry_at": {"lte": now}}}, {"bool": {"filter": stuck}}]
        reply = self._search({"size": limit, "query": {"bool": {"should": either}}, "_source": ["head.doc_id"]})
        return [hit["_source"]["head"]["doc_id"] for hit in reply["hits"]["hits"]]

    def stage(self, batches: Sequence[Batch]) -> set[str]:
        for dimensions in {len(chunk.embedding) for batch in batches for chunk in batch.chunks if chunk.embedding}:
            vectors.prepare(self.client, self.all, dimensions)
        actions = [action for batch in batches for action in _staging(batch)]
        statuses = self._bulk(actions)
        if REFUSED in statuses and self._map_dotted_keys(batches):
            statuses = self._bulk(actions)
        refused = {
            action["create"]["_id"] for (action, _), status in zip(actions, statuses, strict=True) if status == REFUSED
        }
        if any(batch.key.build_id in refused for batch in batches):
            raise Unavailable("OpenSearch refused a build: was the index's mapping changed?")
        return refused

    def _map_dotted_keys(self, batches: Sequence[Batch]) -> bool:
        """`dc.title` means `title` in an object `dc`. Left to the template, `dc` would be flat and take no field."""
        wanted = {_parents(batch.chunks[0].metadata) for batch in batches} - {frozenset()}
        for parents in wanted:
            objects = {parent: {"type": "object"} for parent in parents}
            with translating_errors(), suppress(RequestError):  # then that document's chunks stay refused
                self.client.indices.put_mapping(
                    index=self.all, body={"properties": {"metadata": {"properties": objects}}}
                )
        return bool(wanted)

    def chunks(self, build: Build, numbers: Sequence[int] | None = None) -> list[IndexedChunk]:
        routing = digest(build.job.doc_id)
        numbers = range(1, build.total + 1) if numbers is None else numbers
        wanted = [(chunk_id(build.id, number), routing) for number in numbers]
        return [convert(source, IndexedChunk) for source in self._fetch(wanted)]

    def hidden(self) -> Iterator[BatchKey]:
        query = {"bool": {"must_not": [layout.HEAD, layout.HAS_HEAD, layout.IN_LIVE_BUILD]}}
        return (BatchKey(*key) for key, _ in self._groups(query, "metadata.doc_id", "build", "batch"))

    def drop(self, keys: Sequence[BatchKey]) -> None:
        firsts = defaultdict(list)
        for key in keys:
            firsts[key.build_id].append(key.first)
        clauses = [
            {"bool": {"filter": [{"term": {"build": build}}, {"terms": {"batch": batches}}]}}
            for build, batches in firsts.items()
        ]
        for start in range(0, len(clauses), 200):  # a query may have 1,024 clauses
            query = {"bool": {"should": clauses[start : start + 200]}}
            with translating_errors():
                self.client.delete_by_query(
                    index=self.all, body={"query": query}, conflicts="proceed", scroll_size=5000
                )

    def matching(self, query: str, limit: int, project: str | None) -> list[Hit]:
        fields = ["content", "metadata.file_name.text"]
        wanted = [{"multi_match": {"query": text, "fields": fields, "type": "phrase"}} for text in words.phrases(query)]
        if not wanted:
            return []
        return self._hits({"bool": {"should": wanted, "minimum_should_match": 1, "filter": _of(project)}}, limit)

    def nearest(self, vector: list[float], limit: int, project: str | None) -> list[Hit]:
        field = vectors.find(self.client, self.all)
        if not field or field.dimensions != len(vector):
            return []
        same_model = {"term": {"metadata.embedding_model": self._embedding_name}}
        among = {"bool": {"filter": [layout.LIVE, same_model, *_of(project)]}}
        return self._hits(vectors.query(field, vector, limit, among), limit)

    def _hits(self, query: Json, limit: int) -> list[Hit]:
        reply = self._search({"size": limit, "query": query, "_source": HIT_FIELDS}, self.read_alias)
        return [Hit(hit["_score"], convert(hit["_source"], IndexedChunk)) for hit in reply["hits"]["hits"]]

    def export(self) -> Iterator[IndexedChunk]:
        body = {"sort": ["metadata.doc_id", "metadata.chunk"], "_source": CHUNK_FIELDS}
        return (convert(source, IndexedChunk) for source in self._scroll(self.read_alias, body))


def _parents(keys: Iterable[str]) -> frozenset[str]:
    return frozenset(key.rpartition(".")[0] for key in keys if "." in key)


def _of(project: str | None) -> list[Json]:
    return [] if project is None else [{"term": {"metadata.project": project}}]


def _heads(**wanted: str | None) -> Json:
    terms = [{"term": {f"head.{field}": value}} for field, value in wanted.items() if value is not None]
    return {"bool": {"filter": [layout.HEAD, *terms]}}


def _head(record: Record) -> tuple[Json, Json]:
    key = digest(record.doc_id)  # an _id may have 512 bytes; a doc_id may have more
    action = {"_id": key, "routing": key, "version": record.version, "version_type": "external"}
    return {"index": action}, {
        "relation": {"name": "head", "parent": record.live.id if record.live else "none"},
        "head": {
            "doc_id": record.doc_id,
            "state": record.status.state,
            "reason": record.status.reason,
            "project": record.job.event.project,
            "updated": record.updated,
            "retry_at": record.retry_at,
            "published_at": record.published_at,
            "pending_since": None if record.finished else record.pending_since,
        },
        "record": record,
        **layout.NO_TEXT,
    }


def _staging(batch: Batch) -> Iterator[tuple[Json, Json]]:
    doc_id, build, first = batch.key
    routing = digest(doc_id)
    place = {"build": build, "batch": first}
    if first == 1:
        parent = {"relation": "build", "metadata": {"doc_id": doc_id}, **place, **layout.NO_TEXT}
        yield {"create": {"_id": build, "routing": routing}}, parent
    relation = {"name": "chunk", "parent": build}
    for chunk in batch.chunks:
        source = {"id": chunk.id, "content": chunk.content, "metadata": chunk.metadata, "relation": relation, **place}
        if chunk.embedding:
            source["embedding"] = chunk.embedding
        yield {"create": {"_id": chunk.id, "routing": routing}}, source
