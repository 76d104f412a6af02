import argparse

from docsluice.agents.preview import inspect_files
from docsluice.cli import NOT_ALL_PUBLISHED, events, output
from docsluice.cli.running import READING
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import State
from docsluice.streams import scan

SETTINGS = READING


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files and folders")
    events.add_results(parser)


def run(args: argparse.Namespace, settings: Settings) -> int:
    all_published = True
    for found in inspect_files(scan.files(args.paths), settings):
        all_published &= found.state is State.PUBLISHED
        if args.json:
            output.print_json(found)
            continue
        summary = found.detail if found.reason else output.count(len(found.chunks), "chunk")
        output.say(f"{output.short(found.uri)}: {output.standing(found.state, found.reason)}, {summary}")
        for number, chunk in enumerate(found.chunks, 1):
            where = output.place(chunk.metadata)
            output.say(f"\n--- chunk {number}" + (f": {where}" if where else ""))
            output.say(chunk.content)
        output.say()
    return NOT_ALL_PUBLISHED if args.strict and not all_published else 0
