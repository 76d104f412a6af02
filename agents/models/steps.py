"""The model steps for one batch. A chunk goes on to a step only if it passed those before."""

from collections.abc import Callable
from itertools import zip_longest

from docsluice.agents.models import prompts, reuse, tables
from docsluice.agents.models.runner import TRIES, Abandoned, Runner
from docsluice.gates import review
from docsluice.gates.card import Card, read_card
from docsluice.gates.restored_rows import Restored, read_rows, supplemented
from docsluice.index import Index
from docsluice.schemas.events import Build, Parsed
from docsluice.schemas.records import Batch, IndexedChunk
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Failure, Reason, Step

REVIEWED_AT_ONCE = 4000  # characters: with the prompt, they fit a context of 4,096 tokens in most languages


class Steps:
    def __init__(
        self, index: Index, event: Parsed, batch: Batch, live: Build | None, settings: Settings, outages: list[str]
    ) -> None:
        self._index, self._event, self._live, self._settings = index, event, live, settings
        self._build = event.build
        self._chunks = dict(enumerate(batch.chunks, event.first))
        self._runner = Runner(settings, event.build.id, self._is_wanted, outages)
        self._failures: dict[int, Failure] = {}
        self._twins: dict[str, IndexedChunk] = {}

    def run(self) -> dict[int, Failure]:
        """Finishes the chunks in place, and returns the failures by chunk number."""
        try:
            if Step.REFINE in self._build.steps:
                self._refine()
            self._twins = reuse.twins(self._index, self._live, [chunk.content for chunk in self._chunks.values()])
            if Step.CARD in self._build.steps:
                self._write_cards()
            if Step.REVIEW in self._build.steps:
                self._review()
            if Step.EMBEDDING in self._build.steps and not self._failures:
                self._embed()
        except Abandoned:
            return dict.fromkeys(self._chunks, Failure.ABANDONED)
        return self._failures

    def _is_wanted(self) -> bool:
        job = self._build.job
        record = self._index.get([job.doc_id]).get(job.doc_id)
        return not (record and record.has_closed(job.rank))

    def _waiting(self, has_result: Callable[[IndexedChunk], bool], *, dumps: bool = False) -> list[int]:
        return [
            number
            for number, chunk in self._chunks.items()
            if number not in self._failures and (dumps or not chunk.metadata.get("dump")) and not has_result(chunk)
        ]

    def _inherit(self, chunk: IndexedChunk, step: Step) -> bool:
        """Take over the live build's judgement of the same text, unless someone asked for this run, or waived it."""
        rank, twin = self._build.job.rank, self._twins.get(chunk.content)
        fresh = rank.run > 0 and not rank.refinement
        if not twin or not self._live or self._live.models != self._build.models or self._live.waived or fresh:
            return False
        if step in twin.metadata:
            chunk.metadata[step.value] = twin.metadata[step]
        return step in twin.metadata

    def _refine(self) -> None:
        heads = {n: head for n, head in enumerate(self._event.table_heads, self._event.first) if head is not None}
        replies = self._runner.each(lambda n: self._restore(self._chunks[n].content, heads[n]), list(heads))
        self._runner.check_wanted()
        for number, restored in zip(heads, replies, strict=True):
            chunk = self._chunks[number]
            if restored and (content := tables.stitch(chunk.content, restored, self._settings.chunk_size)):
                chunk.content, chunk.metadata["refined"] = content, True
            else:
                self._failures[number] = Failure.REFINE_FAILED

    def _restore(self, content: str, head: str) -> Restored | None:
        def ask(lines: list[str], head: str, tries: int) -> Restored | None:
            data = {"head": head, "lines": lines}
            return self._runner.ask(
                Step.REFINE,
                lambda model, again: read_rows(model.chat(prompts.REFINE, data, again=again), lines, head),
                tries,
            )

        _, lines = tables.split_opener(content)
        first = ask(lines, head, TRIES)
        if not first or not first.missed:
            return first
        rest = ask([lines[position] for position in first.missed], " | ".join(first.columns), tries=1)
        return supplemented(first, rest) if rest else first

    def _write_cards(self) -> None:
        def ask(number: int) -> Card | None:
            data = {"text": self._chunks[number].content}
            return self._runner.ask(
                Step.CARD, lambda model, again: read_card(model.chat(prompts.CARD, data, again=again))
            )

        numbers = self._waiting(lambda chunk: self._inherit(chunk, Step.CARD))
        for number, card in zip(numbers, self._runner.each(ask, numbers), strict=True):
            if card is None:
                self._failures[number] = Failure.CARD_FAILED
            elif card.readable or Reason.GARBLED in self._build.waived:
                self._chunks[number].metadata["card"] = card.summary
            else:
                # The first pass has passed this gate, so in a refinement it is the refinement that is broken.
                refining = Step.REFINE in self._build.steps
                self._failures[number] = Failure.REFINE_FAILED if refining else Failure.BROKEN_TEXT

    def _review(self) -> None:
        prompt, waived = prompts.review(self._settings), self._build.waived

        def ask(group: list[int]) -> list[review.Ruling] | None:
            data = {"items": [{"id": id_, "text": self._chunks[n].content} for id_, n in enumerate(group, 1)]}
            return self._runner.ask(
                Step.REVIEW, lambda model, again: review.read_review(model.chat(prompt, data, again=again), len(group))
            )

        groups = self._grouped(self._waiting(lambda chunk: self._inherit(chunk, Step.REVIEW), dumps=True))
        for group, rulings in zip(groups, self._runner.each(ask, groups), strict=True):
            for number, ruling in zip_longest(group, rulings or ()):
                failure = review.objection(ruling)
                if failure and Reason(failure) not in waived:
                    self._failures[number] = failure
                else:
                    self._chunks[number].metadata["review"] = "waived" if failure else str(ruling)

    def _grouped(self, numbers: list[int]) -> list[list[int]]:
        groups: list[list[int]] = []
        for number in numbers:
            if not groups or sum(len(self._chunks[n].content) for n in [*groups[-1], number]) > REVIEWED_AT_ONCE:
                groups.append([])
            groups[-1].append(number)
        return groups

    def _embed(self) -> None:
        name = self._settings.embedding_name

        def inherit(chunk: IndexedChunk) -> bool:
            twin = self._twins.get(chunk.content)
            if twin and twin.embedding and twin.metadata.get("embedding_model") == name:
                chunk.embedding, chunk.metadata["embedding_model"] = twin.embedding, name
            return chunk.embedding is not None

        def ask(group: list[int]) -> list[list[float]] | None:
            texts = [self._chunks[number].content for number in group]
            return self._runner.ask(Step.EMBEDDING, lambda model, _: model.embed(texts))

        if not (numbers := self._waiting(inherit)):
            return
        [vectors] = self._runner.each(ask, [numbers])
        if vectors is None:
            self._failures |= dict.fromkeys(numbers, Failure.EMBEDDING_FAILED)
            return
        for number, vector in zip(numbers, vectors, strict=True):
            self._chunks[number].embedding, self._chunks[number].metadata["embedding_model"] = vector, name
