import argparse

from docsluice.cli import syncing
from docsluice.cli.running import READING
from docsluice.schemas.settings import Settings

SETTINGS = ("data", "include", "exclude", *READING)

configure = syncing.configure


def run(args: argparse.Namespace, settings: Settings) -> int:
    return syncing.run(args, settings, here=True, wait=False)
