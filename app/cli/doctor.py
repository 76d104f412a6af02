import argparse
from collections.abc import Iterator

from docsluice.cli import FAILED, output
from docsluice.cli.checks import Finding, Result, models, reading, store
from docsluice.schemas.settings import Settings

SETTINGS = ("kafka", "opensearch", "name", "data", "allow", "ocr")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each finding")


def run(args: argparse.Namespace, settings: Settings) -> int:
    failures = 0
    for finding in _findings(settings):
        failures += finding.result is Result.FAILED
        if args.json:
            output.print_json(finding)
            continue
        output.say(f"{finding.result:8} {finding.check:11} {finding.detail}")
        if finding.mend:
            output.say(f"{'':20} -> {finding.mend}")
    if not args.json:
        output.say(f"\n{output.count(failures, 'check')} failed." if failures else "\nNo check failed.")
    return FAILED if failures else 0


def _findings(settings: Settings) -> Iterator[Finding]:
    if settings.kafka:
        from docsluice.cli.checks import broker

        yield from broker.check(settings)
    else:
        yield Finding("broker", Result.OFF, "DOCSLUICE_KAFKA is not set, so commands do the work themselves")
    for area in (store, reading, models):
        yield from area.check(settings)
