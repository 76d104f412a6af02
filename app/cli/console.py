import argparse

from docsluice.console.server import serve
from docsluice.schemas.settings import Settings

SETTINGS = ("data", "console_host", "console_port", "console_names", "allow", "language")


def configure(parser: argparse.ArgumentParser) -> None:
    """The settings are all that it takes."""


def run(args: argparse.Namespace, settings: Settings) -> int:
    serve(settings, lambda url: print(f"The console is at {url} (Ctrl-C stops it)", flush=True))
    return 0
