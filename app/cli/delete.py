import argparse

from msgspec.structs import replace

from docsluice.cli import documents, output
from docsluice.index import open_index
from docsluice.schemas.settings import Settings
from docsluice.streams.pipeline import open_pipeline

SETTINGS = ("data",)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("documents", nargs="+", metavar="DOC", help="doc_ids, files or folders; originals are kept")
    parser.add_argument("--wait", action="store_true", help="wait for the workers' verdicts")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each document")


def run(args: argparse.Namespace, settings: Settings) -> int:
    with open_index(settings) as index:
        # Each keeps its document's sequence, or it would be outranked.
        deletions = [replace(record.job.event, op="delete") for record in documents.find(index, args.documents)]
    with open_pipeline(settings, wait=args.wait) as pipeline:
        verdicts = output.latest(pipeline.submit(deletions), len(deletions))
    if verdicts:
        output.report(verdicts, as_json=args.json)
    elif args.json:
        for deletion in deletions:
            output.print_json(deletion)
    else:
        output.say(f"sent {output.count(len(deletions), 'deletion')}")
    return 0
