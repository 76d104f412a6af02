"""Rebuild gates/language_data.json from Unicode's CLDR and Unihan data.

apt-get install unicode-cldr-core unicode-data
python scripts/build_language_data.py /usr/share/unicode
"""

import bz2
import json
import math
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

ALPHABETS = {
    "Latin": "abcdefghijklmnopqrstuvwxyz",
    "Cyrillic": "абвгдежзийклмнопрстуфхцчшщъыьэюя",
    "Greek": "αβγδεζηθικλμνξοπρςστυφχψω",
}
MIN_WORDS = 1500  # a language with fewer has little in CLDR but the names of countries
MAX_BITS = 12.0  # no single pair of letters may decide a verdict
HANGUL_SYLLABLES = 900
COMMON_HAN_FIELDS = {"kHanyuPinlu", "kGradeLevel", "kJoyoKanji", "kKoreanEducationHanja"}


def words_by_language(cldr: Path) -> dict[str, set[str]]:
    words: dict[str, set[str]] = defaultdict(set)
    for path in [*cldr.glob("main/*.xml"), *cldr.glob("annotations/*.xml")]:
        text = " ".join(ElementTree.parse(path).getroot().itertext()).lower()
        words[path.stem.split("_")[0]].update(re.findall(r"[^\W\d_]{2,}", text))
    return words


def pair_costs(alphabet: str, words: dict[str, set[str]]) -> list[str]:
    """Bits that each letter costs after each other one, with every language given the same weight."""
    symbols = " " + alphabet
    weight: dict[tuple[str, str], float] = defaultdict(float)
    for language in sorted(words):
        spelt = [word for word in words[language] if set(word) <= set(alphabet)]
        if len(spelt) >= MIN_WORDS:
            pairs = Counter(pairwise(f" {' '.join(spelt)} "))
            total = pairs.total()
            for pair, count in pairs.items():
                weight[pair] += count / total
    rows = []
    for first in symbols:
        row = [weight[first, second] + 1e-9 for second in symbols]
        rows.append(" ".join(f"{min(MAX_BITS, math.log2(sum(row) / share)):.1f}" for share in row))
    return rows


def common_hangul(korean: set[str]) -> str:
    counts = Counter(re.findall("[가-힣]", unicodedata.normalize("NFC", "".join(sorted(korean)))))
    return "".join(sorted(syllable for syllable, _ in counts.most_common(HANGUL_SYLLABLES)))


def common_han(unicode: Path) -> str:
    """Characters that schools in Hong Kong, Japan or Korea teach, or that a Chinese frequency dictionary lists."""
    found = set()
    for path in unicode.glob("Unihan_*.txt.bz2"):
        for code, field in re.findall(r"^U\+(\w{4})\t(\w+)", bz2.decompress(path.read_bytes()).decode(), re.M):
            if field in COMMON_HAN_FIELDS:
                found.add(chr(int(code, 16)))
    return "".join(sorted(found))


def main(unicode: Path) -> None:
    words = words_by_language(unicode / "cldr" / "common")
    data = {
        "version": 1,
        "credit": "Derived from CLDR 41 and Unihan 15.0, (c) Unicode, Inc., under https://www.unicode.org/license.txt",
        "alphabets": {name: {"letters": a, "bits": pair_costs(a, words)} for name, a in ALPHABETS.items()},
        "common_hangul": common_hangul(words["ko"]),
        "common_han": common_han(unicode),
    }
    target = Path(__file__).parents[1] / "gates" / "language_data.json"
    target.write_text(json.dumps(data, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
