import argparse

from docsluice.agents.inspection import Inspection
from docsluice.agents.preview import inspect_as_json, inspect_files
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
    states = set()
    if args.json:
        for state, line in inspect_as_json(scan.files(args.paths), settings):
            states.add(state)
            output.print_encoded(line)
    else:
        for found in inspect_files(scan.files(args.paths), settings):
            states.add(found.state)
            _show(found)
    return NOT_ALL_PUBLISHED if args.strict and states - {State.PUBLISHED} else 0


def _show(found: Inspection) -> None:
    summary = found.detail if found.reason else output.count(len(found.chunks), "chunk")
    output.say(f"{output.short(found.uri)}: {output.standing(found.state, found.reason)}, {summary}")
    for number, chunk in enumerate(found.chunks, 1):
        where = output.place(chunk.metadata)
        output.say(f"\n--- chunk {number}" + (f": {where}" if where else ""))
        output.say(chunk.content)
    output.say()
