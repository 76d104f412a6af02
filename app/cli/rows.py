import argparse
import re
from pathlib import Path

from msgspec.structs import replace

from docsluice.agents import sources
from docsluice.agents.sandbox import Sandbox
from docsluice.cli import output
from docsluice.schemas.document import ReadOptions
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unreadable, UsageError

SETTINGS = ("hidden",)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a workbook or CSV file")
    parser.add_argument("--sheet", metavar="S", help="its name or position (default: the first)")
    parser.add_argument("--range", default=":", metavar="A:B", help="the sheet's own row numbers, both included")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each row")


def run(args: argparse.Namespace, settings: Settings) -> int:
    bounds = re.fullmatch(r"(\d*)(:?)(\d*)", args.range)
    if not bounds:
        raise UsageError("--range must be row numbers, such as 21:40, 21: or 21")
    first, last = int(bounds[1] or 1), bounds[3] if bounds[2] else bounds[1]
    if last and int(last) < max(first, 1):
        raise UsageError("--range must not end before it begins")
    options = replace(settings, dumps="all").read_options
    with Sandbox(settings) as sandbox:
        try:
            rows = sandbox.submit(_rows, args.file, options, args.sheet, first, int(last) if last else None).result()
        except Unreadable as refusal:
            raise SetupError(f"{args.file} is unreadable ({refusal.reason}): {refusal.detail}") from None
    for number, text in rows:
        if args.json:
            output.print_json({"row": number, "text": text})
        else:
            output.say(f"{number}\t{text}")
    return 0


def _rows(path: Path, options: ReadOptions, sheet: str | None, first: int, last: int | None) -> list[tuple[int, str]]:
    from docsluice.agents.examine import read_document
    from docsluice.readers.chunker import sheet_rows

    try:
        _, document = read_document(sources.fetch(path.absolute().as_uri(), ["/"]), path.name, options)
        return sheet_rows(document, sheet, first, last)
    except sources.NotFetched as problem:
        raise UsageError(f"{path}: {problem.detail}") from None
    except LookupError as error:
        raise UsageError(str(error)) from None
