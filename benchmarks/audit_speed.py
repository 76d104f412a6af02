"""Times `docsluice audit` against a plain scroll of the same OpenSearch index, in which garbage is planted.

    python benchmarks/audit_speed.py http://localhost:9200 [--chunks 400000]

It makes an index of its own and deletes it afterwards. Exits 1 if the audit is wrong or takes over twice as long.
"""

import argparse
import json
import random
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pydoc_data.topics import topics
from typing import Any

from opensearchpy import OpenSearch, helpers

CHUNKS_PER_DOCUMENT = 20
GARBLED_DOCUMENT_EVERY = 50
CHUNK_LENGTH = 800
ENGLISH = " ".join(" ".join(topics.values()).split())  # the language reference that comes with Python
KOREAN = [
    "항구 사무소는 아침 일곱 시에 문을 열고 마지막 배가 떠나면 닫습니다.",
    "차량을 가져오는 손님은 일주일 전에 예약해야 합니다.",
    "겨울철 폭풍이 불면 선장은 예고 없이 운항을 취소할 수 있으며, 이때 요금은 모두 돌려드립니다.",
    "열두 살 미만 어린이는 보호자와 함께 무료로 탈 수 있습니다.",
    "분실물은 안내소(1층)에서 석 달 동안 보관합니다.",
]


def english(rng: random.Random) -> str:
    at = rng.randrange(len(ENGLISH) - CHUNK_LENGTH)
    return ENGLISH[at : at + CHUNK_LENGTH]


def korean(rng: random.Random) -> str:
    return " ".join(rng.choices(KOREAN, k=40))[:CHUNK_LENGTH]


def table(rng: random.Random) -> str:
    rows = (f"순번: {n} | 항목명: {rng.choice(KOREAN)[:9]} | 금액: {rng.randrange(10**7):,}" for n in range(25))
    return "\n".join(rows)[:CHUNK_LENGTH]


GARBAGE: list[Callable[[random.Random], str]] = [
    lambda rng: rng.randbytes(2 * CHUNK_LENGTH).decode("utf-16-le", "ignore"),
    lambda rng: "".join(chr(rng.randint(0xAC00, 0xD7A3)) for _ in range(CHUNK_LENGTH)),
    lambda rng: korean(rng).encode().decode("latin-1")[:CHUNK_LENGTH],
    lambda rng: korean(rng).encode("cp949").decode("utf-8", "replace")[:CHUNK_LENGTH],
    lambda rng: "".join(c if c == " " else chr(ord(c) - 29) for c in english(rng)),
]


def fill(client: OpenSearch, index: str, chunks: int) -> set[str]:
    """Returns the documents that got one garbled chunk among their readable ones."""
    rng = random.Random(0)
    planted = set()

    def records() -> Iterator[dict[str, Any]]:
        for number in range(chunks):
            document, position = divmod(number, CHUNKS_PER_DOCUMENT)
            write = (korean, english, table)[document % 3]
            if document % GARBLED_DOCUMENT_EVERY == 0 and position == 7:
                write = GARBAGE[len(planted) % len(GARBAGE)]
                planted.add(f"doc-{document}")
            yield {"body": {"text": write(rng)}, "file": {"name": f"doc-{document}"}, "page": position}

    # Stored but not analysed: a scroll reads only what is stored.
    client.indices.create(index=index, body={"settings": {"number_of_replicas": 0}, "mappings": {"dynamic": False}})
    helpers.bulk(client, records(), index=index, chunk_size=2000)
    client.indices.refresh(index=index)
    return planted


def audit(url: str, index: str) -> set[str]:
    command = [sys.executable, "-c", "import sys; from docsluice.cli import main; sys.exit(main())", "audit", "--json"]
    command += ["--opensearch", url, "--index", index, "--text-field", "body.text", "--doc-field", "file.name"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return {json.loads(line)["document"] for line in output.splitlines()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("--chunks", type=int, default=400_000)
    args = parser.parse_args()
    client, index = OpenSearch(args.url, timeout=300), f"audit-speed-{uuid.uuid4().hex[:8]}"

    def scroll() -> int:
        return sum(1 for _ in helpers.scan(client, index=index))

    def timed(work: Callable[[], Any]) -> tuple[Any, float]:
        started = time.perf_counter()
        return work(), time.perf_counter() - started

    try:
        planted = fill(client, index, args.chunks)
        scroll()  # warms the server for both
        _, before = timed(scroll)
        found, audit_seconds = timed(lambda: audit(args.url, index))
        _, after = timed(scroll)
    finally:
        client.indices.delete(index=index, ignore_unavailable=True)
    ratio = audit_seconds / ((before + after) / 2)
    print(f"{args.chunks:,} chunks: scroll {before:.1f} s and {after:.1f} s, audit {audit_seconds:.1f} s, {ratio:.2f}x")
    print(f"found {len(found & planted)} of {len(planted)} planted documents, and {len(found - planted)} others")
    return 0 if found == planted and ratio <= 2 else 1


if __name__ == "__main__":
    sys.exit(main())
