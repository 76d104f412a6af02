import argparse

from docsluice.cli import events, output
from docsluice.cli.running import READING
from docsluice.schemas.settings import Settings
from docsluice.streams import scan
from docsluice.streams.pipeline import open_pipeline

SETTINGS = ("data", *READING)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files and folders")
    events.add_labels(parser)
    events.add_results(parser)


def run(args: argparse.Namespace, settings: Settings) -> int:
    arrivals = [events.event(args, uri=path.as_uri(), doc_id=scan.doc_id(path)) for path in scan.files(args.paths)]
    with open_pipeline(settings, here=True) as pipeline:
        verdicts = output.latest(pipeline.submit(arrivals), len(arrivals))
    output.report(verdicts, as_json=args.json)
    return events.exit_status(args, verdicts)
