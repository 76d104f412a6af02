import argparse
import unicodedata

from docsluice.agents.search import search
from docsluice.cli import output
from docsluice.index import open_index, words
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import UsageError

SETTINGS = ("data", "embedding_name")
LINES, WIDTH = 3, 200


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="words to look for, in text and file names")
    parser.add_argument("--project", metavar="P", help="search only this project")
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="most results (default: 10)")
    parser.add_argument("--json", action="store_true", help="print each chunk whole, as a line of JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not 1 <= args.limit <= 10_000:
        raise UsageError("--limit must be from 1 to 10,000")
    query = " ".join(args.query)
    with open_index(settings) as index:
        hits = search(index, settings, query, args.limit, args.project)
    for number, hit in enumerate(hits, 1):
        chunk = hit.chunk
        if args.json:
            output.print_json(
                {"score": hit.score, "id": chunk.id, "content": chunk.content, "metadata": chunk.metadata}
            )
            continue
        where = output.place(chunk.metadata)
        output.say(f"{number}. {output.short(chunk.metadata['uri'])}" + (f" ({where})" if where else ""))
        for line in excerpt(chunk.content, query):
            output.say(f"   {line}")
    if not hits and not args.json:
        output.say("nothing found")
    return 0


def excerpt(content: str, query: str) -> list[str]:
    """The lines that hold most of the query, each cut down to the part around its first match."""
    wanted = [phrase.casefold() for phrase in words.phrases(query)]
    lines = [line for line in content.splitlines() if line.strip()]
    folded = [unicodedata.normalize("NFKC", line).casefold() for line in lines]
    places = [[at for phrase in wanted if (at := line.find(phrase)) >= 0] for line in folded]
    most = max(map(len, places), default=0)
    shown = []
    for line, found in [pair for pair in zip(lines, places, strict=True) if len(pair[1]) == most][:LINES]:
        start = max(0, min(min(found, default=0) - WIDTH // 4, len(line) - WIDTH))
        shown.append("…" * (start > 0) + line[start : start + WIDTH] + "…" * (start + WIDTH < len(line)))
    return shown
