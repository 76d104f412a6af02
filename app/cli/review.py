import argparse
import getpass
import os
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout

from docsluice.agents import decisions
from docsluice.cli import FAILED, documents, output, status
from docsluice.index import open_index
from docsluice.schemas import uris
from docsluice.schemas.events import Job
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, State, UsageError
from docsluice.streams.pipeline import open_pipeline

SETTINGS = ("data",)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "approve", "reject"], default="list")
    add_selection(parser)


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("documents", nargs="*", metavar="DOC", help="doc_ids, files or folders")
    parser.add_argument("--reason", choices=[each.value for each in Reason], metavar="R", help="only for this reason")
    parser.add_argument("--project", metavar="P", help="only this project")
    parser.add_argument("--by", metavar="NAME", help="who decides (default: your login name)")
    parser.add_argument("--wait", action="store_true", help="wait for the workers' verdicts")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each document")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if args.action != "list":
        if not (args.documents or args.reason):
            raise UsageError(f"name the documents to {args.action}, or give --reason")
        return act(args.action, select(args, settings, None if args.documents else State.HELD), args, settings)
    held = select(args, settings, State.HELD)
    held = [record for record in held if args.reason or record.status.reason is not Reason.REJECTED]
    for record in sorted(held, key=lambda record: record.since):
        if args.json:
            output.print_json(status.as_json(record))
        else:
            _describe(record)
    if not args.json:
        output.say(f"{output.count(len(held), 'document')} held" if held else "nothing is held")
    return 0


def select(args: argparse.Namespace, settings: Settings, state: State | None) -> list[Record]:
    with open_index(settings) as index:
        return [
            record
            for record in documents.find(index, args.documents) or index.records(state, args.project)
            if state in (None, record.status.state)
            and args.reason in (None, record.status.reason)
            and args.project in (None, record.job.event.project)
        ]


def act(action: decisions.Action, chosen: Sequence[Record], args: argparse.Namespace, settings: Settings) -> int:
    """Fails if it did not apply to a document that was named by itself, or to any in a named folder."""
    # A folder stands for those of its documents that the action applies to.
    chosen = [record for record in chosen if not decisions.objection(record, action) or _named(record, args.documents)]
    with open_pipeline(settings, wait=args.wait) as pipeline:
        seen = {record.doc_id: record.version for record in chosen}
        results = decisions.decide(pipeline.index, seen, action, args.by or _login(), time.time())
        jobs = [result for result in results.values() if isinstance(result, Job)]
        verdicts = output.latest(pipeline.rerun(jobs), len(jobs)) if jobs else []
        refused = {doc_id: result for doc_id, result in results.items() if isinstance(result, str)}
        decided = pipeline.index.get(results.keys() - refused.keys())
    if verdicts:
        output.report(verdicts, as_json=args.json)
    elif args.json:
        for doc_id in sorted(decided):
            output.print_json(status.as_json(decided[doc_id]))
    elif decided:
        output.say(f"{'rejected' if action == 'reject' else 'sent'} {output.count(len(decided), 'document')}")
    with redirect_stdout(sys.stderr):
        for doc_id, why in refused.items():
            output.say(f"docsluice: {output.short(doc_id)}: {why}")
        if not chosen:
            output.say(f"docsluice: nothing to {action}")
    return FAILED if refused or (args.documents and not chosen) else 0


def _named(record: Record, names: Sequence[str]) -> bool:
    path = uris.readable(record.job.event.uri)
    return any(name in (record.doc_id, record.job.event.uri) or os.path.abspath(name) == path for name in names)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container that runs under a bare number
        return f"uid {os.getuid()}"


def _describe(record: Record) -> None:
    held, uri = record.status, record.job.event.uri
    known_as = "" if record.doc_id == uri else f" [{record.doc_id}]"
    output.say(f"{output.short(uri)}{known_as}\n  {held.reason}: {held.detail}")
    if held.failed_chunks:
        output.say("  " + ", ".join(f"chunk {chunk.number} {chunk.reason}" for chunk in held.failed_chunks[:10]))
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(record.since))
    output.say(f"  since {since}; {'an earlier version is' if record.live else 'nothing of it is'} live")
