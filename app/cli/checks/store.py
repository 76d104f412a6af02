"""The index: OpenSearch with its aliases, or the embedded store."""

from collections.abc import Iterator
from typing import Any

import orjson

from docsluice.cli.checks import Finding, Result
from docsluice.cli.output import count
from docsluice.index import open_index
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable

SECONDS = 15


def check(settings: Settings) -> Iterator[Finding]:
    if settings.opensearch:
        try:
            yield from _opensearch(settings)
        except ValueError:  # its message may quote a password
            mend = "Write it as https://host:9200, with the user and password in variables of their own."
            yield Finding("opensearch", Result.FAILED, "DOCSLUICE_OPENSEARCH is not a URL", mend)
        except (Unavailable, SetupError) as error:
            mend = "Check DOCSLUICE_OPENSEARCH (a URL), the DOCSLUICE_OPENSEARCH_* variables, and the user's rights."
            yield Finding("opensearch", Result.FAILED, str(error), mend)
    elif settings.kafka:
        yield Finding("index", Result.FAILED, "Kafka is set and OpenSearch is not", "Set DOCSLUICE_OPENSEARCH too.")
    else:
        yield _embedded(settings)


def _documents(settings: Settings, where: object) -> Finding:
    with open_index(settings) as index:
        return Finding("index", Result.OK, f"{count(sum(index.tally().values()), 'document')} in {where}")


def _embedded(settings: Settings) -> Finding:
    from docsluice.index.sqlite import location

    if not (path := location(settings)).exists():
        return Finding("index", Result.OFF, f"no store in {settings.data} yet; `docsluice ingest` creates it")
    try:
        return _documents(settings, path)
    except (Unavailable, SetupError) as error:
        mend = "If the file is damaged, restore it from a backup, or move it away and ingest again."
        return Finding("index", Result.FAILED, str(error), mend)


def _opensearch(settings: Settings) -> Iterator[Finding]:
    from docsluice.index import opensearch_layout as layout
    from docsluice.index.opensearch_client import connect, translating_errors

    name, every = settings.name, layout.write_alias(settings.name)
    with connect(settings) as client, translating_errors():
        yield Finding("opensearch", Result.OK, f"version {client.info(request_timeout=SECONDS)['version']['number']}")
        found = client.indices.get(index=f"{name},{name}.*", ignore_unavailable=True, flat_settings=True)
        ours = {
            index: body
            for index, body in found.items()
            if "docsluice_format" in body["mappings"].get("_meta", {})
            and layout.write_alias(index) not in body["aliases"]  # a reindex is filling it, or has replaced it
        }
        if not ours:
            taken = name in found or any(name in body["aliases"] for body in found.values())
            detail = f"{name} is an index or alias that docsluice did not make" if taken else f"{name} does not exist"
            mend = "Choose another DOCSLUICE_NAME." if taken else "Start `docsluice worker`, which creates it."
            yield Finding("index", Result.FAILED, detail, mend)
            return
        index = max(ours, key=lambda each: (every in ours[each]["aliases"], name in ours[each]["aliases"], each))
        if fault := _alias_fault(found, index, layout.aliases(name)):
            yield fault
            return
        yield Finding("alias", Result.OK, f"{name} shows only the live chunks of {index}")
        if blocks := [key for key, value in ours[index]["settings"].items() if ".blocks." in key and value == "true"]:
            lift = f"PUT /{index}/_settings {_json(dict.fromkeys(blocks))}"
            mend = f"If `docsluice reindex` is running, let it end. If not, see to disk space, then: {lift}"
            yield Finding("index", Result.FAILED, f"{index} is blocked by {', '.join(blocks)}", mend)
        elif client.cluster.health(index=index)["status"] == "red":
            mend = "GET /_cluster/allocation/explain says why. If the data is gone, run `docsluice reindex`."
            yield Finding("index", Result.FAILED, f"{index} lacks a primary shard", mend)
        elif "allow_expensive_queries" in _json(client.search(index=name, body={"size": 0}, ignore=(400, 500))):
            mend = f"PUT /_cluster/settings {_json({'persistent': {'search.allow_expensive_queries': True}})}"
            yield Finding("index", Result.FAILED, "OpenSearch refuses the join query of the alias", mend)
        else:
            client.search(index=name, body={"size": 0})  # any other refusal
            yield _documents(settings, index)


def _alias_fault(found: dict[str, Any], index: str, wanted: dict[str, Any]) -> Finding | None:
    for alias, definition in wanted.items():
        holders = {each: body["aliases"][alias] for each, body in found.items() if alias in body["aliases"]}
        if holders == {index: definition}:
            continue
        if index not in holders:
            problem = f"does not point at {index}"
        elif len(holders) > 1:
            problem = f"points at {len(holders)} indexes"
        else:
            problem = "was changed, so searches may show unfinished or replaced documents"
        actions = [{"remove": {"index": other, "alias": alias}} for other in holders if other != index]
        actions += [{"add": {"index": index, "alias": each, **body}} for each, body in wanted.items()]
        return Finding("alias", Result.FAILED, f"{alias} {problem}", f"POST /_aliases {_json({'actions': actions})}")
    return None


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
