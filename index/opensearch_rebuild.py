"""A second OpenSearch index, filled beside the one in use and then put in its place.

Indexes are named NAME.1, NAME.2 and so on. One that is being filled, or has been replaced, carries the alias
NAME.n.all, so the next rebuild knows what a killed one left behind.
"""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import closing

from msgspec.structs import replace

from docsluice.index import opensearch_layout as layout
from docsluice.index.opensearch import OpenSearchIndex
from docsluice.index.opensearch_client import connect, translating_errors
from docsluice.schemas.codec import convert
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Unavailable

DRAIN_SECONDS = 60


class Rebuild(OpenSearchIndex):
    """Its writes go to the new index. Leaving its `with` block before `swap` removes that index again."""

    def __init__(self, settings: Settings) -> None:
        self._name, self.had_records = settings.name, False
        self._seen: dict[str, int] = {}  # for an old index, a sequence number up to which its records were read
        with closing(connect(settings)) as self.client, translating_errors():
            found = self._generations()
            # Never 1, which a worker creates if it finds no index.
            self.new = f"{self._name}.{max([1, *(int(index.rpartition('.')[2]) for index in found)]) + 1}"
            for index, aliases in found.items():
                if layout.write_alias(index) in aliases:
                    self.client.indices.delete(index=index)
            shards, vectors = settings.shards, bool(settings.embedding_name)
            if old := self._in_use():
                self._unblock(old)
                before = self.client.indices.get_settings(index=old, flat_settings=True)[old]["settings"]
                shards = shards if shards > 1 else int(before["index.number_of_shards"])
                vectors = vectors or before.get("index.knn") == "true"
            body = layout.definition(shards, vectors=vectors)
            body["aliases"] = {layout.write_alias(self.new): {}}
            self.client.indices.create(index=self.new, body=body)
        super().__init__(replace(settings, name=self.new), create=False)
        self._blocked: str | None = None

    def close(self) -> None:
        try:
            with translating_errors():
                # Without its alias, the new index is in use, or another rebuild has taken over and owns the block.
                if self.all in self._generations().get(self.new, ()):
                    if self._blocked:
                        self._unblock(self._blocked)
                    self.client.indices.delete(index=self.new)
        finally:
            super().close()

    def _generations(self) -> dict[str, Collection[str]]:
        found = self.client.indices.get_alias(index=f"{self._name}.*")
        ours = rf"{re.escape(self._name)}\.\d+"
        return {index: entry["aliases"] for index, entry in found.items() if re.fullmatch(ours, index)}

    def _in_use(self) -> str | None:
        alias = layout.write_alias(self._name)
        if not self.client.indices.exists_alias(name=alias):
            return None
        [index] = self.client.indices.get_alias(name=alias)
        return str(index)

    def _unblock(self, index: str) -> None:
        self.client.indices.put_settings(index=index, body={"index.blocks.write": None}, ignore_unavailable=True)

    def block_old(self) -> None:
        """Returns once writes under way have ended. Workers wait; searches go on."""
        with translating_errors():
            self._blocked = self._in_use()
            if self._blocked:
                reply = self.client.indices.add_block(index=self._blocked, block="write")
                if not (reply["acknowledged"] and all(index.get("blocked") for index in reply["indices"])):
                    raise Unavailable(f"OpenSearch could not stop writes to {self._blocked}")

    def old_records(self) -> Iterator[Record]:
        """The records of the index in use, if there is one: all at first, then those written since."""
        with translating_errors():
            if not (old := self._in_use()):
                return
            shards = self.client.indices.stats(index=old, metric="docs", level="shards")["indices"][old]["shards"]
            reached = min((copy["seq_no"]["local_checkpoint"] for each in shards.values() for copy in each), default=-1)
            self._refresh(old)
        since = {"range": {"_seq_no": {"gt": self._seen.get(old, -1)}}}
        body = {"query": {"bool": {"filter": [layout.HEAD, since]}}, "_source": ["record"], "sort": ["_doc"]}
        for source in self._scroll(old, body):
            self.had_records = True
            yield convert(source["record"], Record)
        self._seen[old] = reached

    def _refresh(self, index: str) -> None:
        with translating_errors():
            if self.client.indices.refresh(index=index)["_shards"]["failed"]:
                raise Unavailable(f"OpenSearch could not refresh every shard of {index}")

    def refresh(self) -> None:
        self._refresh(self.new)

    def counts(self, build_ids: Collection[str]) -> dict[str, int]:
        """How many chunks of each build the new index held at the last refresh."""
        query = {"bool": {"filter": [layout.CHUNK, {"terms": {"build": list(build_ids)}}]}}
        return {build: count for (build,), count in self._groups(query, "build")}

    def live_chunks(self) -> int:
        reply = self._search({"size": 0, "track_total_hits": True, "query": layout.LIVE})
        return int(reply["hits"]["total"]["value"])

    def swap(self) -> None:
        """Move both aliases in one call. It fails if an index has appeared that `block_old` did not see."""
        aliases = layout.aliases(self._name)
        actions = [{"add": {"index": self.new, "alias": alias, **options}} for alias, options in aliases.items()]
        actions.append({"remove": {"index": self.new, "alias": self.all}})
        if old := self._blocked:
            actions += [{"remove": {"index": old, "alias": alias}} for alias in aliases]
            actions.append({"add": {"index": old, "alias": layout.write_alias(old)}})
        with translating_errors():
            self.client.indices.update_aliases(body={"actions": actions})

    def delete_old(self) -> None:
        """Searches that began before the swap get time to end."""
        if not (old := self._blocked):
            return
        deadline = time.monotonic() + DRAIN_SECONDS
        with translating_errors():
            while time.monotonic() < deadline:
                time.sleep(1)
                if not self.client.indices.stats(index=old, metric="search")["_all"]["total"]["search"][
                    "open_contexts"
                ]:
                    break
            self.client.indices.delete(index=old)
