import argparse
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from docsluice.agents.publish import verdict_of
from docsluice.cli import documents, output
from docsluice.index import Index, open_index
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import State

SETTINGS = ("data",)


def configure(parser: argparse.ArgumentParser) -> None:
    states = [state.value for state in State if state is not State.SUPERSEDED]
    parser.add_argument("documents", nargs="*", metavar="DOC", help="doc_ids, files or folders to show in full")
    parser.add_argument("--state", choices=states, help="list the documents in this state")
    parser.add_argument("--project", metavar="P", help="only this project")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each document")


def run(args: argparse.Namespace, settings: Settings) -> int:
    state = State(args.state) if args.state else None
    with open_index(settings) as index:
        if not (args.documents or state or args.json):
            _summarize(index, args.project)
            return 0
        records: Iterable[Record] = documents.find(index, args.documents) or index.records(state, args.project)
        for record in records:
            if state not in (None, record.status.state) or args.project not in (None, record.job.event.project):
                continue
            if args.json:
                output.print_json(as_json(record))
            else:
                _describe(record, in_full=bool(args.documents))
    return 0


def as_json(record: Record) -> dict[str, Any]:
    verdict = msgspec.structs.asdict(verdict_of(record))
    del verdict["unchanged"]
    own = ("since", "updated", "failures", "retry_at", "decisions", "history")
    return verdict | {"metadata": record.job.event.metadata} | {name: getattr(record, name) for name in own}


def _summarize(index: Index, project: str | None) -> None:
    tally = index.tally(project)
    output.say(output.count(sum(tally.values()), "document"))
    for state in State:
        if here := {reason: number for (each, reason), number in tally.items() if each is state}:
            reasons = ", ".join(f"{number:,} {reason}" for reason, number in here.items() if reason)
            output.say(f"  {state:<11}{sum(here.values()):>8,}  {reasons}".rstrip())


def _describe(record: Record, *, in_full: bool) -> None:
    status, event = record.status, record.job.event
    output.say(f"{output.short(event.uri)}: {output.standing(status.state, status.reason)}")
    facts = {"cause": status.detail}
    if in_full:
        facts |= {
            "doc_id": record.doc_id,
            "project": event.project,
            "since": _when(record.since if record.finished else record.updated),
            "live": output.count(record.live.total, "chunk") if record.live else "nothing",
            "gates": ", ".join(f"{gate} {result.replace('_', ' ')}" for gate, result in record.findings.gates.items()),
            "counts": ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in record.findings.counts.items()),
            "missing": record.findings.missing,
            "failed": ", ".join(f"chunk {chunk.number} {chunk.reason}" for chunk in status.failed_chunks[:20]),
            "retry": _when(record.retry_at) if record.retry_at else "",
            "decided": "; ".join(f"{each.action} by {each.by}, {_when(each.at)}" for each in record.decisions),
        }
    for name, value in facts.items():
        if value:
            output.say(f"  {name + ':':<9}{value}")


def _when(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(" ", "seconds")
