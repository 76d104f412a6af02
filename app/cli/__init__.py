"""The command line. Each command is a module with `SETTINGS`, `configure(parser)` and `run(args, settings)`.

Only the chosen one is imported, so that `docsluice --help` starts at once.
"""

import argparse
import sys
from importlib import import_module

COMMANDS = {
    "ingest": "Read, gate and index files in this process",
    "inspect": "Show each file's verdict and chunks, and store nothing",
    "audit": "Find garbled documents in a folder, an export or any index",
    "search": "Find live chunks by keyword and, with embeddings, by meaning",
    "status": "Show where documents stand, and why",
    "export": "Print every live chunk as a line of JSON",
    "send": "Emit file-arrived events",
    "scan": "Emit events for what is new, changed or gone in a folder or bucket",
    "requests": "List the files that someone must supply again",
    "review": "List held documents, and approve or reject them",
    "retry": "Run documents again",
    "replay": "Process each document's latest event again, with today's readers and rules",
    "reindex": "Build the index again from stored chunks, with no original file",
    "rows": "Print rows of a sheet from the original file",
    "console": "Serve the web console",
    "doctor": "Check the set-up, and say how to mend it",
    "delete": "Remove documents from the index",
    "worker": "Run the stages on Kafka and OpenSearch",
}

FAILED, USAGE, NOT_ALL_PUBLISHED, INTERRUPTED = 1, 2, 3, 130


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] in COMMANDS:
        return int(import_module(f"{__name__}.running").run_command(words[0], words[1:]))
    parser = argparse.ArgumentParser(
        prog="docsluice",
        description="Puts documents into a search index, and lets through only what is readable and complete.",
        epilog="Settings come from flags, DOCSLUICE_* variables or docsluice.toml, in that order.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if not parser.parse_args(words).version:
        parser.print_help(sys.stderr)
        return USAGE
    print("docsluice", import_module("importlib.metadata").version("docsluice"))
    return 0
