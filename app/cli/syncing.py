"""What `ingest` and `scan` share: the options of a sync, its passes, and its summary."""

import argparse
import gc
import sys
import time
from collections.abc import Sequence

from docsluice.cli import FAILED, events, output
from docsluice.schemas import uris
from docsluice.schemas.events import Verdict
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, State, Unavailable, UsageError
from docsluice.streams.pipeline import open_pipeline
from docsluice.streams.sync import Options, Run, Sync

NAMED_IN_CHAT = 10
KINDS_SHOWN = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders and s3://bucket/prefix")
    events.add_labels(parser)
    parser.add_argument("--subfolder-projects", action="store_true", help="make each first subfolder a project")
    parser.add_argument("--allow-empty", action="store_true", help="delete even where a folder is empty or unmounted")
    parser.add_argument("--watch", action="store_true", help="keep looking for changes")
    parser.add_argument("--interval", type=float, default=2, metavar="S", help="seconds between looks (default: 2)")
    events.add_results(parser)


def run(args: argparse.Namespace, settings: Settings, *, here: bool, wait: bool) -> int:
    if not 0 < args.interval <= 86_400:
        raise UsageError("--interval must be above 0 and at most 86400")
    gc.set_threshold(1_000_000)  # every record is loaded, and none holds a cycle
    remote = bool(settings.kafka) and not here
    labels = events.labels(args)
    options = Options(labels, args.subfolder_projects, args.allow_empty, args.watch, remote, wait or not remote)
    try:
        with open_pipeline(settings, wait=wait, here=here, resume=True) as pipeline:
            sync = Sync(pipeline, settings, args.paths, options, output.latest)
            done = sync.run()
            notified = _report(args, settings, done, follow=options.follow)
            if args.watch:
                _watch(args, settings, sync, done.problems, follow=options.follow)
    except (SetupError, Unavailable, OSError) as error:
        _notify_failure(args, settings, error)
        raise
    return FAILED if done.problems or not notified else events.exit_status(args, list(done.verdicts.values()))


def _watch(args: argparse.Namespace, settings: Settings, sync: Sync, problems: list[str], *, follow: bool) -> None:
    """Runs until it is stopped. A pass that changes nothing says nothing, and a lasting problem is told once."""
    while True:
        time.sleep(args.interval)
        try:
            done = sync.run()
        except (SetupError, Unavailable, OSError) as error:
            if problems != [str(error)]:
                _warn(str(error))
                _notify_failure(args, settings, error)
            problems = [str(error)]
            continue
        if done.sent or _news(done) or done.problems != problems:
            _report(args, settings, done, follow=follow, only_news=True)
        problems = done.problems


def _news(done: Run) -> list[Verdict]:
    return [verdict for doc_id, verdict in sorted(done.verdicts.items()) if doc_id in done.decided]


def _report(args: argparse.Namespace, settings: Settings, done: Run, *, follow: bool, only_news: bool = False) -> bool:
    """Returns whether the webhook, if there is one, has the summary."""
    verdicts = [done.verdicts[doc_id] for doc_id in sorted(done.verdicts)]
    notes = _notes(done)
    if follow:
        output.report(_news(done) if only_news else verdicts, as_json=args.json, known=done.known_unreadable)
    elif args.json:
        for event in done.sent.values():
            output.print_json(event)
    else:
        deletions = sum(event.op == "delete" for event in done.sent.values())
        sent = f"sent {output.count(len(done.sent), 'event')} ({output.count(deletions, 'deletion')})"
        output.say(f"{sent}; {len(done.skipped):,} unchanged")
    for position, note in enumerate(notes):
        if args.json:
            _warn(note)
        else:
            output.say(note if position else f"\n{note}")
    sys.stdout.flush()
    for problem in done.problems:
        _warn(problem)
    return not settings.webhook_url or _post(settings, _summary(args, done, verdicts, notes))


def _notes(done: Run) -> list[str]:
    notes = []
    if done.left_out:
        kinds = [f"{number:,} {kind}" for kind, number in done.left_out.most_common()]
        shown = ", ".join(kinds[:KINDS_SHOWN]) + (", ..." if len(kinds) > KINDS_SHOWN else "")
        notes.append(f"left out: {done.left_out.total():,} ({shown})")
    if done.being_written:
        notes.append(f"still being written, and left for the next run: {output.count(done.being_written, 'file')}")
    if done.kept:
        notes.append(f"moved, and served under the old name until the new one is published: {done.kept:,}")
    return notes


def _summary(args: argparse.Namespace, done: Run, verdicts: Sequence[Verdict], notes: list[str]) -> list[str]:
    from docsluice.streams.notify import quoted

    lines = [f"{_heading(args)}: {output.tally(verdicts)}"]
    if unreadable := [verdict for verdict in verdicts if verdict.state is State.UNREADABLE]:
        split = output.new_and_known(unreadable, done.known_unreadable)
        lines.append(f":warning: {len(unreadable):,} unreadable: {split}. `docsluice requests` lists them.")
        new = [verdict for verdict in unreadable if verdict.doc_id not in done.known_unreadable]
        lines += [f"• {quoted(uris.file_name(each.uri))}: {each.reason}" for each in new[:NAMED_IN_CHAT]]
        lines += [f"• and {len(new) - NAMED_IN_CHAT:,} more"] * (len(new) > NAMED_IN_CHAT)
    return lines + notes + [f":x: {quoted(problem)}" for problem in done.problems[:NAMED_IN_CHAT]]


def _heading(args: argparse.Namespace) -> str:
    from docsluice.streams.notify import quoted

    more = f" and {len(args.paths) - 1:,} more" if len(args.paths) > 1 else ""
    return f"docsluice, {quoted(args.paths[0])}{more}"


def _notify_failure(args: argparse.Namespace, settings: Settings, error: Exception) -> None:
    if settings.webhook_url:
        from docsluice.streams.notify import quoted

        _post(settings, [f":x: {_heading(args)}: the run failed", quoted(str(error))])


def _post(settings: Settings, lines: list[str]) -> bool:
    from docsluice.streams import notify

    try:
        notify.post(settings.webhook_url, lines)
    except Unavailable as error:
        _warn(str(error))
        return False
    return True


def _warn(text: str) -> None:
    output.say(f"docsluice: {text}", sys.stderr)
