import argparse
import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from docsluice import request_sheets
from docsluice.cli import output
from docsluice.index import open_index
from docsluice.request_list import Request, requests
from docsluice.request_wording import HEADINGS, Language
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import UsageError

SETTINGS = ("data", "language")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", metavar="P", help="only this project")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    form.add_argument("--csv", nargs="?", const="-", metavar="FILE", help="write CSV to FILE, or print it")
    form.add_argument("--xlsx", metavar="FILE", help="write a workbook to send to the customer")


def run(args: argparse.Namespace, settings: Settings) -> int:
    with open_index(settings) as index:
        listed = requests(index, settings, args.project)
        if not listed and args.project is not None and args.project not in index.projects():
            raise UsageError(f"no document belongs to the project {args.project!r}")
    if args.json:
        for request in listed:
            output.print_json(request)
    elif target := args.csv or args.xlsx:
        content = (request_sheets.as_csv if args.csv else request_sheets.as_xlsx)(listed, settings.language)
        if target == "-":
            sys.stdout.buffer.write(content)
        else:
            Path(target).write_bytes(content)
            output.say(f"{target}: {output.count(len(listed), 'file')}")
        if (projects := len({request.project for request in listed})) > 1:
            print(f"docsluice: the list covers {projects} projects; for one customer, give --project", file=sys.stderr)
    else:
        _print(listed, settings.language)
    return 0


def _print(listed: Sequence[Request], language: Language) -> None:
    """Files with the same problem stand under one heading, which keeps the table within a terminal's width."""

    def heading(request: Request) -> tuple[str, str, str]:
        return request.project, request.problem, request.send

    words = HEADINGS[language]
    output.say(f"{words.title}: {len(listed):,}" if listed else words.nothing)
    for (project, problem, send), alike in groupby(sorted(listed, key=heading), heading):
        output.say(f"\n{f'[{project}] ' if project else ''}{problem}\n{words.columns[2]}: {send}")
        for request in alike:
            output.say(f"  {request.since:%Y-%m-%d}  {request.file}".replace("\n", " "))
