"""The options with which commands describe file events."""

import argparse
from collections.abc import Sequence
from typing import Any

from docsluice.cli import NOT_ALL_PUBLISHED
from docsluice.schemas.codec import Undecodable, convert, decode
from docsluice.schemas.events import FileArrived, Verdict
from docsluice.schemas.states import State, UsageError


def add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", metavar="P", help="the documents' project (default: as it was)")
    parser.add_argument("--metadata", metavar="JSON", help="for every chunk, such as an ACL (default: as it was)")


def add_results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each document")
    parser.add_argument("--strict", action="store_true", help="exit with 3 if anything was not published")


def labels(args: argparse.Namespace) -> dict[str, Any]:
    """Only those that were given."""
    try:
        given = {} if args.metadata is None else {"metadata": decode(args.metadata, dict)}
    except Undecodable as error:
        raise UsageError(f"bad --metadata: {error}") from None
    labelled = event(uri="-", project=args.project, **given)
    return given if args.project is None else {"project": labelled.project, **given}


def event(**fields: Any) -> FileArrived:
    try:
        return convert(fields, FileArrived)
    except Undecodable as error:
        raise UsageError(f"bad --project, --metadata or event field: {error}") from None


def exit_status(args: argparse.Namespace, verdicts: Sequence[Verdict]) -> int:
    refused = any(verdict.state not in (State.PUBLISHED, State.DELETED) for verdict in verdicts)
    return NOT_ALL_PUBLISHED if args.strict and refused else 0
