"""The options with which commands describe file events."""

import argparse
from collections.abc import Sequence
from typing import Any

from docsluice.cli import NOT_ALL_PUBLISHED
from docsluice.schemas.codec import Undecodable, convert, decode
from docsluice.schemas.events import FileArrived, Verdict
from docsluice.schemas.states import State, UsageError


def add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", metavar="P", help="the project that the documents belong to")
    parser.add_argument("--metadata", metavar="JSON", help="an object to copy into every chunk, such as an ACL")


def add_results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each document")
    parser.add_argument("--strict", action="store_true", help="exit with 3 if anything was not published")


def event(args: argparse.Namespace, **fields: Any) -> FileArrived:
    try:
        metadata = decode(args.metadata, dict) if args.metadata else None
        return convert({"project": args.project, "metadata": metadata, **fields}, FileArrived)
    except Undecodable as error:
        raise UsageError(f"bad --project, --metadata or event field: {error}") from None


def exit_status(args: argparse.Namespace, verdicts: Sequence[Verdict]) -> int:
    refused = any(verdict.state not in (State.PUBLISHED, State.DELETED) for verdict in verdicts)
    return NOT_ALL_PUBLISHED if args.strict and refused else 0
