import argparse
from datetime import datetime

from docsluice.cli import events, output
from docsluice.cli.running import READING
from docsluice.index import open_index
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import UsageError
from docsluice.streams.pipeline import open_pipeline
from docsluice.streams.replay import Replay, Selection

SETTINGS = ("data", *READING)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", metavar="TIME", help="only events from then on, such as 2026-03-01T09:00+09:00")
    parser.add_argument("--project", metavar="P", help="only this project")
    parser.add_argument("--allow-missing", action="store_true", help="go on where retention has dropped events")
    parser.add_argument("--wait", action="store_true", help="wait for the workers' verdicts")
    events.add_results(parser)


def run(args: argparse.Namespace, settings: Settings) -> int:
    try:
        selection = Selection(datetime.fromisoformat(args.since).timestamp() if args.since else 0, args.project)
    except (ValueError, OverflowError):
        raise UsageError("--since must be an ISO 8601 date or time, such as 2026-03-01 or 2026-03-01T09:00") from None
    if not settings.kafka:
        open_index(settings).close()  # a mistyped --data must not pass for an empty store
    wait = args.wait or args.strict
    with open_pipeline(settings, wait=wait) as pipeline:
        replay = Replay(pipeline.index, settings, selection, allow_missing=args.allow_missing)
        verdicts = output.latest(pipeline.rerun(replay.jobs()), len(replay))
    if wait or not settings.kafka:
        output.report(verdicts, as_json=args.json)
    elif args.json:
        output.print_json({"sent": len(replay)})
    else:
        output.say(f"sent {output.count(len(replay), 'document')} to the workers")
    return events.exit_status(args, verdicts)
