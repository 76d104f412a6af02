"""Printing for people and for programs."""

import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from typing import Any, TextIO

from docsluice.schemas import uris
from docsluice.schemas.codec import encode
from docsluice.schemas.events import Verdict
from docsluice.schemas.states import Reason, State

# A file's name or text must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
LISTED = 20


def say(text: str = "", file: TextIO | None = None) -> None:
    print(_CONTROL.sub("\ufffd", text), file=file)


def print_json(value: object) -> None:
    print_encoded(encode(value))


def print_encoded(line: bytes) -> None:
    sys.stdout.buffer.writelines((line, b"\n"))


def short(uri: str) -> str:
    return uris.readable(uri).removeprefix(os.getcwd() + os.sep).replace("\n", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def standing(state: State, reason: Reason | None) -> str:
    return f"{state} ({reason})" if reason else state


def place(metadata: Mapping[str, Any]) -> str:
    """Where in its file a chunk stands."""

    def span(noun: str, first: str, last: str) -> str:
        start, end = metadata[first], metadata.get(last, metadata[first])
        return f"{noun} {start}" if start == end else f"{noun}s {start}-{end}"

    parts = [
        span("page", "page", "page_end") if "page" in metadata else "",
        f"sheet {metadata['sheet']}" if metadata.get("sheet") else "",
        span("row", "row_start", "row_end") if "row_start" in metadata else "",
        " > ".join(metadata.get("headings", ())),
    ]
    return ", ".join(filter(None, parts))


def latest(verdicts: Iterable[Verdict], total: int | None = None) -> list[Verdict]:
    """Each document's last verdict, with a progress bar if a person is watching."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        verdicts = tqdm(verdicts, total=total, unit="file", leave=False)
    last: dict[str, Verdict] = {}
    for verdict in verdicts:
        if verdict.doc_id not in last or verdict.rank >= last[verdict.doc_id].rank:
            last[verdict.doc_id] = verdict
    return [last[doc_id] for doc_id in sorted(last)]


def tally(verdicts: Collection[Verdict]) -> str:
    states = Counter(verdict.state for verdict in verdicts)
    parts = ", ".join(f"{states[state]:,} {state}" for state in State if states[state])
    return count(len(verdicts), "document") + (f": {parts}" if parts else "")


def new_and_known(unreadable: Collection[Verdict], known: Container[str]) -> str:
    old = sum(verdict.doc_id in known for verdict in unreadable)
    return f"{len(unreadable) - old:,} new, {old:,} already known"


def report(verdicts: Collection[Verdict], *, as_json: bool, known: Container[str] | None = None) -> None:
    """`known` holds the documents that were unreadable before the run."""
    if as_json:
        for verdict in verdicts:
            print_json(verdict)
        return
    say(tally(verdicts))
    if published := [verdict for verdict in verdicts if verdict.state is State.PUBLISHED]:
        unchanged = sum(verdict.unchanged for verdict in published)
        dumps = sum(verdict.findings.counts.get("dump_sheets", 0) for verdict in published)
        notes = [count(sum(verdict.live_chunks for verdict in published), "chunk")]
        notes += [f"{unchanged:,} unchanged"] * bool(unchanged) + [count(dumps, "data-dump sheet")] * bool(dumps)
        say(f"\npublished: {', '.join(notes)}")
    for state in (State.UNREADABLE, State.HELD, State.FALLBACK):
        alike = [verdict for verdict in verdicts if verdict.state is state]
        _list(alike, state, known if state is State.UNREADABLE else None)


def _list(verdicts: list[Verdict], state: State, known: Container[str] | None) -> None:
    if not verdicts:
        return
    reasons = Counter(verdict.reason for verdict in verdicts)
    split = "" if known is None else f" ({new_and_known(verdicts, known)})"
    say(f"\n{state}: " + ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common()) + split)
    for verdict in sorted(verdicts, key=lambda verdict: verdict.doc_id in (known or ()))[:LISTED]:
        new = " (new)" if known and verdict.doc_id not in known else ""
        kept = "; the earlier version stays live" if verdict.live_chunks else ""
        say(f"  {short(verdict.uri)}{new}\n    {verdict.reason}: {verdict.detail}{kept}")
    if len(verdicts) > LISTED:
        say(f"  and {len(verdicts) - LISTED:,} more: docsluice status --state {state}")
