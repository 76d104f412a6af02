"""An index in memory that can fail between any two chunks or records. It is quick enough for thousands of schedules."""

from docsluice.schemas.records import BatchKey


class MemoryIndex:
    def __init__(self, between_effects=lambda: None):
        self.between_effects = between_effects
        self.stored, self.batches = {}, {}

    def get(self, doc_ids):
        return {doc_id: self.stored[doc_id] for doc_id in doc_ids if doc_id in self.stored}

    def put(self, records, *, wait=False):
        lost = set()
        for record in records:
            self.between_effects()
            if record.doc_id in self.stored and record.version <= self.stored[record.doc_id].version:
                lost.add(record.doc_id)
            else:
                self.stored[record.doc_id] = record
        return lost

    def due(self, now, stuck_before, limit):
        return list(self.stored)  # a real index lags, so the sweep must look at each record itself

    def stage(self, batches):
        for batch in batches:
            for chunk in batch.chunks:
                self.between_effects()
                self.batches.setdefault(batch.key, {}).setdefault(chunk.id, chunk)
        return set()

    stage_without_event = stage

    def chunks(self, build):
        found = [chunk for key, batch in self.batches.items() if key.build_id == build.id for chunk in batch.values()]
        return sorted(found, key=lambda chunk: chunk.metadata["chunk"])

    def hidden(self):
        live = {record.live.id for record in self.stored.values() if record.live}
        return iter([BatchKey(*key) for key in self.batches if key.build_id not in live])

    def drop(self, keys):
        for key in keys:
            self.between_effects()
            self.batches.pop(key, None)

    def abandon(self, keys):
        pass

    def export(self):
        return [chunk for record in self.stored.values() if record.live for chunk in self.chunks(record.live)]
