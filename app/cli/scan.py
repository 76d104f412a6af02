import argparse

from docsluice.cli import syncing
from docsluice.schemas.settings import Settings

SETTINGS = ("kafka", "name", "data", "include", "exclude", "settle_seconds", "s3_endpoint")


def configure(parser: argparse.ArgumentParser) -> None:
    syncing.configure(parser)
    parser.add_argument("--wait", action="store_true", help="wait for the workers' verdicts; a webhook implies it")


def run(args: argparse.Namespace, settings: Settings) -> int:
    return syncing.run(args, settings, here=False, wait=args.wait or args.strict or bool(settings.webhook_url))
