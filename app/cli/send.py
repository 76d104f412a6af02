import argparse
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from docsluice.cli import events, output
from docsluice.schemas.events import FileArrived
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import UsageError
from docsluice.streams import scan
from docsluice.streams.pipeline import open_pipeline

SETTINGS = ("kafka", "name", "data")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders and URIs")
    parser.add_argument("--op", choices=("upsert", "cancel"), default="upsert", help="cancel stops work under way")
    parser.add_argument("--doc-id", metavar="ID", help="the identity of a single file (default: its URI)")
    parser.add_argument("--sequence", type=int, metavar="N", help="of two events, the higher one wins")
    parser.add_argument("--wait", action="store_true", help="wait for the workers' verdicts")
    events.add_labels(parser)
    events.add_results(parser)


def run(args: argparse.Namespace, settings: Settings) -> int:
    named = {uri: uri for uri in args.paths if "://" in uri}
    named |= {path.as_uri(): scan.doc_id(path) for path in scan.files(set(args.paths) - named.keys(), settings)}
    if args.doc_id and len(named) != 1:
        raise UsageError("--doc-id needs exactly one file")
    given = events.labels(args)
    arrivals = [
        events.event(uri=uri, doc_id=args.doc_id or doc_id, op=args.op, sequence=args.sequence, **given)
        for uri, doc_id in sorted(named.items())
    ]
    wait = args.wait or args.strict
    with open_pipeline(settings, wait=wait) as pipeline:
        if settings.opensearch or not settings.kafka:
            known = pipeline.index.get([arrival.doc_id for arrival in arrivals])
            arrivals = [_with_earlier_labels(arrival, known.get(arrival.doc_id), given) for arrival in arrivals]
        verdicts = output.latest(pipeline.submit(arrivals), len(arrivals))
    if wait or not settings.kafka:
        output.report(verdicts, as_json=args.json)
    elif args.json:
        for arrival in arrivals:
            output.print_json(arrival)
    else:
        output.say(f"sent {output.count(len(arrivals), 'event')}")
    return events.exit_status(args, verdicts)


def _with_earlier_labels(arrival: FileArrived, record: Record | None, given: Mapping[str, Any]) -> FileArrived:
    earlier = record.job.event if record else arrival
    return replace(arrival, **{"project": earlier.project, "metadata": earlier.metadata, **given})
