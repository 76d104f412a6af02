import argparse
import gc
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from docsluice.cli import NOT_ALL_PUBLISHED, output
from docsluice.gates.legibility import parse_profile
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import UsageError
from docsluice.streams import scan
from docsluice.streams.audit import SAMPLE_LENGTH, Audited, Finding, audit_chunks, audit_files
from docsluice.streams.audit_sources import Fields, Json, json_lines, opensearch_records, own_records

SETTINGS = ("legibility", "data", "opensearch", "jobs")


def configure(parser: argparse.ArgumentParser) -> None:
    default = Fields()
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, folders, .jsonl exports or -; with none, our own index")
    add("--index", metavar="NAME", help="any index, alias or pattern in OpenSearch")
    add("--text-field", default=default.text, metavar="FIELD", help="holds a chunk's text (default: %(default)s)")
    add("--doc-field", default=default.document, metavar="FIELD", help="names its document (default: %(default)s)")
    add("--compare", metavar="PROFILE", help="list the verdicts that would change, e.g. ko-en or default,noise=0.3")
    add("--json", action="store_true", help="print a line of JSON for each listed document")
    add("--strict", action="store_true", help="exit with 3 if any document is listed")


def run(args: argparse.Namespace, settings: Settings) -> int:
    profiles = [settings.legibility] if args.compare is None else [settings.legibility, args.compare]
    _check(args, settings, profiles)
    gc.set_threshold(200_000)  # parsed records are many, short-lived and free of cycles
    fields = Fields(args.text_field, args.doc_field)
    audited = _audit(args, settings, list(dict.fromkeys(profiles)), fields)
    listed = sorted((found for found in audited if _is_listed(found, profiles)), key=lambda found: found.document)
    summary = _summary(audited, listed, profiles, fields)
    if args.json:
        for found in listed:
            output.print_json(_as_json(found, profiles))
        print("\n".join(summary), file=sys.stderr)
    else:
        for found in listed:
            _show(found, profiles)
        output.say("\n" * bool(listed) + "\n".join(summary))
    return NOT_ALL_PUBLISHED if args.strict and listed else 0


def _check(args: argparse.Namespace, settings: Settings, profiles: Sequence[str]) -> None:
    try:
        for profile in profiles:
            parse_profile(profile)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if args.index is not None and (args.paths or not args.index):
        raise UsageError("give either paths or the name of an --index")
    if args.index and not settings.opensearch:
        raise UsageError("--index needs the server's URL: set --opensearch or DOCSLUICE_OPENSEARCH")


def _audit(args: argparse.Namespace, settings: Settings, profiles: Sequence[str], fields: Fields) -> list[Audited]:
    if not args.paths:
        records = opensearch_records(settings, args.index, fields) if args.index else own_records(settings)
        return audit_chunks(fields.chunks(records), profiles, settings)
    exports = [path for path in args.paths if path == "-" or Path(path).suffix.lower() in (".jsonl", ".ndjson")]
    files = scan.files((path for path in args.paths if path not in exports), settings)
    audited = audit_chunks(fields.chunks(_exported(exports, fields)), profiles, settings)
    if files:
        audited += audit_files((path.as_uri() for path in files), profiles, settings)
    return audited


def _exported(paths: Iterable[str], fields: Fields) -> Iterator[tuple[str, Json]]:
    for path in paths:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as lines:
            yield from json_lines(lines, path, fields)


def _is_listed(found: Audited, profiles: Sequence[str]) -> bool:
    reasons = [found.findings[profile].reason if profile in found.findings else None for profile in profiles]
    return reasons[0] is not None if len(reasons) == 1 else reasons[0] != reasons[1]


def _visible(text: str) -> str:
    """Garbage is often invisible, or drives the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _as_json(found: Audited, profiles: Sequence[str]) -> Json:
    def verdict(profile: str) -> Json:
        finding = found.findings.get(profile)
        if finding is None:
            return {"profile": profile, "reason": None}
        told = {"profile": profile, "reason": finding.reason, "detail": finding.detail, "sample": finding.sample}
        return told | ({"garbled_chunks": finding.chunks} if found.chunks else {})

    line: Json = {"document": found.document, **({"chunks": found.chunks} if found.chunks else {})}
    compared = {"compared": verdict(profiles[1])} if len(profiles) > 1 else {}
    return line | verdict(profiles[0]) | compared


def _show(found: Audited, profiles: Sequence[str]) -> None:
    def verdict(finding: Finding | None) -> str:
        if finding is None:
            return "passes"
        extent = f" in {finding.chunks:,} of {output.count(found.chunks, 'chunk')}" if found.chunks else ""
        return f"{finding.reason}{extent}: {finding.detail}"

    output.say(_visible(output.short(found.document)))
    for profile in profiles:
        output.say(f"  {profile + ': ' if len(profiles) > 1 else ''}{verdict(found.findings.get(profile))}")
    if sample := next((finding.sample for finding in found.findings.values() if finding.sample), ""):
        output.say(f"  | {_visible(sample)[:SAMPLE_LENGTH]}")


def _summary(audited: list[Audited], listed: list[Audited], profiles: Sequence[str], fields: Fields) -> list[str]:
    chunks = sum(found.chunks for found in audited)
    lines = [output.count(len(audited), "document") + (f" in {output.count(chunks, 'chunk')}" if chunks else "")]
    for profile in profiles:
        findings = [found.findings[profile] for found in audited if profile in found.findings]
        reasons = [f"{number:,} {reason}" for reason, number in Counter(f.reason for f in findings).most_common()]
        if garbled := sum(finding.chunks for finding in findings):
            reasons.append(f"in {output.count(garbled, 'chunk')}")
        lines.append(f"{profile}: {len(findings):,} suspect" + (f" ({', '.join(reasons)})" if reasons else ""))
    if len(profiles) > 1:
        lines.append(f"{output.count(len(listed), 'verdict')} would change")
    if short := sum(not found.judged for found in audited):
        lines.append(f"{output.count(short, 'document')} too short to judge")
    if fields.without_text:
        lines.append(f"{output.count(fields.without_text, 'record')} not judged: no text in {fields.text!r}")
    if fields.without_document:
        nameless = output.count(fields.without_document, "record")
        lines.append(f"{nameless} taken as separate documents: no {fields.document!r} (see --doc-field)")
    if fields.bad_lines:
        lines.append(f"{output.count(fields.bad_lines, 'line')} not judged: not JSON, first at {fields.first_bad_line}")
    return lines
