"""Chunks to audit, as (document, text), from stores that others may have filled."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import orjson

from docsluice.index import open_index
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable

PAGE = 2000
KEEP_ALIVE = "10m"

Json = dict[str, Any]


@dataclass(slots=True)
class Fields:
    """Where a record keeps its text and the name of its document, and a count of the records that don't."""

    text: str = "content"
    document: str = "metadata.doc_id"
    records: int = 0
    without_text: int = 0
    without_document: int = 0
    bad_lines: int = 0
    first_bad_line: str = ""

    def chunks(self, records: Iterable[tuple[str, Json]]) -> Iterator[tuple[str, str]]:
        """A record with no document name is a document of its own, under the name that it comes with."""
        text_keys, name_keys = self.text.split("."), self.document.split(".")
        for own_name, record in records:
            self.records += 1
            if type(text := _plainly(record, text_keys)) is str and type(name := _plainly(record, name_keys)) is str:
                yield name, text
                continue
            texts = [value for value in _values(record, self.text) if isinstance(value, str)]
            if not texts:
                self.without_text += 1
                continue
            names = _values(record, self.document)
            self.without_document += not names
            name = str(names[0]) if names else own_name
            for text in texts:
                yield name, text
        if self.records and self.without_text == self.records:
            raise SetupError(f"none of {self.records:,} records has text in {self.text!r}: set --text-field")


def _plainly(node: Any, keys: list[str]) -> Any:
    """The usual layout, found which needs no search."""
    for key in keys:
        node = node.get(key) if type(node) is dict else None
    return node


def _values(node: Any, path: str) -> list[Any]:
    """As OpenSearch reads a dotted name: through objects and arrays, and keys may hold dots themselves."""
    if isinstance(node, list):
        return [value for item in node for value in _values(item, path)]
    if not isinstance(node, dict):
        return [] if path or node is None else [node]
    if path in node:
        return _values(node[path], "")
    return [
        value
        for key, child in node.items()
        if path.startswith(f"{key}.")
        for value in _values(child, path[len(key) + 1 :])
    ]


def _loads(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:  # it refuses the lone surrogates that garbled text may hold
        return json.loads(text)


def json_lines(lines: Iterable[bytes], name: str, fields: Fields) -> Iterator[tuple[str, Json]]:
    records = bad_lines = 0
    for number, line in enumerate(lines, 1):
        try:
            record = _loads(line.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            records += 1
            yield f"{name}:{number}", record
        elif line.strip():
            bad_lines += 1
            fields.first_bad_line = fields.first_bad_line or f"{name}:{number}"
    fields.bad_lines += bad_lines
    if bad_lines and not records:
        raise SetupError(f"{name} is not JSON Lines: it needs one JSON object on each line, in UTF-8")


def own_records(settings: Settings) -> Iterator[tuple[str, Json]]:
    with open_index(settings) as index:
        for chunk in index.export():
            yield chunk.id, {"content": chunk.content, "metadata": chunk.metadata}


def opensearch_records(settings: Settings, index: str, fields: Fields) -> Iterator[tuple[str, Json]]:
    """Every record at one moment. The server prepares each page while the one before it is judged."""
    import opensearchpy

    from docsluice.index.opensearch_client import connect, translating_errors

    with closing(connect(settings)) as client, translating_errors(), ThreadPoolExecutor(1) as ahead:
        lenient: Json = {"application/json": SimpleNamespace(loads=_loads)}
        client.transport.deserializer = opensearchpy.serializer.Deserializer(lenient)
        try:
            some = client.search(index=index, body={"size": 20})["hits"]["hits"]
        except opensearchpy.NotFoundError:
            raise SetupError(f"OpenSearch has no index or alias {index!r}") from None
        body = {"size": PAGE, "sort": ["_doc"], "_source": _wanted([hit.get("_source", {}) for hit in some], fields)}
        page = client.search(index=index, body=body, scroll=KEEP_ALIVE)
        if "_scroll_id" not in page:
            raise SetupError(f"no index in OpenSearch matches {index!r}")
        unseen = page["hits"]["total"]["value"]
        try:
            while hits := page["hits"].get("hits"):
                if page["timed_out"] or page["_shards"]["failed"]:
                    break
                position = {"scroll_id": page["_scroll_id"], "scroll": KEEP_ALIVE}
                following = ahead.submit(client.scroll, body=position)
                unseen -= len(hits)
                for hit in hits:
                    record = hit.get("_source", {})
                    record["_id"] = hit["_id"]  # so that it can be the --doc-field
                    yield hit["_id"], record
                page = following.result()
            if unseen or page["timed_out"] or page["_shards"]["failed"]:
                raise Unavailable("some shards did not answer, so the audit would be incomplete")
        finally:
            with suppress(opensearchpy.TransportError):  # it expires by itself
                client.clear_scroll(body={"scroll_id": [page["_scroll_id"]]})


def _wanted(some: list[Json], fields: Fields) -> list[str] | bool:
    """Picking fields doubles the server's work. It pays where records are mostly something else, like vectors."""
    text = [_values(record, fields.text) for record in some]
    return [fields.text, fields.document] if len(repr(some)) > 3 * len(repr(text)) else True
