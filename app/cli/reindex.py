import argparse
import signal

from docsluice.cli import output
from docsluice.schemas.settings import Settings
from docsluice.streams.reindex import named, reindex

SETTINGS = ("data", "shards")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-missing", action="store_true", help="go on where stored chunks are lost, and retry those documents"
    )
    parser.add_argument("--json", action="store_true", help="print the result as a line of JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the old index is unblocked
    done = reindex(settings, allow_missing=args.allow_missing)
    if args.json:
        output.print_json(done._asdict())
        return 0
    output.say(f"reindexed {output.count(done.documents, 'document')}, {output.count(done.chunks, 'live chunk')}")
    if done.missing:
        output.say(f"the text must be read again from the files of {named(done.missing)}")
    return 0
