import argparse

from docsluice.cli import output
from docsluice.index import open_index
from docsluice.schemas.settings import Settings

SETTINGS = ("data",)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="accepted for symmetry: the output is always JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    with open_index(settings) as index:
        for chunk in index.export():
            output.print_json(chunk)
    return 0
