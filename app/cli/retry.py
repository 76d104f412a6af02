import argparse

from docsluice.cli import review
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import State, UsageError

SETTINGS = ("data",)
STATES = (State.HELD, State.FALLBACK, State.UNREADABLE, State.PENDING, State.PUBLISHED)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--state", choices=[state.value for state in STATES], help="only documents in this state")
    review.add_selection(parser)


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not (args.documents or args.state or args.reason):
        raise UsageError("name the documents to retry, or give --state or --reason")
    chosen = review.select(args, settings, State(args.state) if args.state else None)
    return review.act("retry", chosen, args, settings)
