"""The little that the legibility gate knows of languages. scripts/build_language_data.py makes the data file."""

import os
from functools import cache
from typing import NamedTuple

from msgspec import Struct, json


class _Table(Struct):
    letters: str
    bits: list[str]


class LanguageData(Struct):
    alphabets: dict[str, _Table]
    common_hangul: str
    common_han: str


class Alphabet(NamedTuple):
    letters: str
    vowels: str
    common: str  # its commonest letters in most languages; one of the first two is near the top in all
    bits: dict[tuple[str, str], float]  # the surprise of the second letter after the first; " " ends a word


_VOWELS = {"Latin": "aeiouy", "Cyrillic": "аеиоуыэюяъ", "Greek": "αεηιουω"}
_COMMON = {"Latin": "aeiounrstl", "Cyrillic": "аоеинтсрвлк", "Greek": "αοιετνηρσκυ"}


@cache
def language_data() -> LanguageData:
    with open(os.path.join(os.path.dirname(__file__), "language_data.json"), "rb") as file:
        return json.decode(file.read(), type=LanguageData)


@cache
def alphabets() -> list[Alphabet]:
    return [
        Alphabet(
            table.letters,
            _VOWELS[name],
            _COMMON[name],
            {
                (first, second): float(bits)
                for first, row in zip(" " + table.letters, table.bits, strict=True)
                for second, bits in zip(" " + table.letters, row.split(), strict=True)
            },
        )
        for name, table in language_data().alphabets.items()
    ]


@cache
def common_cjk() -> frozenset[str]:
    return frozenset(language_data().common_hangul + language_data().common_han)
