"""A quick look that clears ordinary text, so that the signals run only on the little that is left."""

import re
import string
from collections.abc import Iterable, Iterator
from functools import cache

from zlib_ng.zlib_ng import adler32

from docsluice.gates.language_data import language_data

_BLOCK = 384
_LONGEST_PASSAGE = 6 * _BLOCK


def _table(members: Iterable[int]) -> bytes:
    chosen = set(members)
    return bytes(byte in chosen for byte in range(256))


_NEUTRAL = set(b" \t\n\r0123456789.,-:%|_=*\xa0\xb7")
_COMMON_LETTERS = set(b"aeiounrstlmdchAEIOUNRSTLMDCH")
_SMALL_ACCENTED = set(range(0xDF, 0x100))
_VOWEL = _table(b"aeiouAEIOU")
_SMALL = _table(string.ascii_lowercase.encode())
_COMMON = _table(_COMMON_LETTERS)
_ODD = _table(set(range(256)) - _NEUTRAL - _COMMON_LETTERS)
_LETTER = _table({*string.ascii_letters.encode(), *_SMALL_ACCENTED})
# Controls, and the signs and capitals that mojibake is full of.
_STRAY = _table({*range(32), *range(127, 256)} - _NEUTRAL - _SMALL_ACCENTED)
_USUAL = (
    "\x00-\xff"  # judged as bytes
    "āăąćčďđēėęěğīıįľłńňőřśşšťūůűźżžơưșț\u1ea1-\u1ef9"
    "абвгдезийклмнопрстучыьяіαάεέηήιίκλμνοόπρςστυύωώ"
    "\u2010-\u2015\u2018\u2019\u201c\u201d\u2022-\u2027\u203b\u2160-\u27bf"  # punctuation, arrows, maths, shapes
    "\u3000-\u30ff\u3200-\u33ff\uff01-\uff5e"
)


@cache
def _unusual() -> re.Pattern[str]:
    data = language_data()
    return re.compile(f"[^{_USUAL}{data.common_hangul}{data.common_han}]")


def _count(data: bytes, table: bytes) -> int:
    """The low half of this checksum is the sum of the bytes: a count with no branches, unlike `bytes.count`."""
    return adler32(data.translate(table), 0) & 0xFFFF


def is_doubtful(text: str, enough: int = 10) -> bool:
    """Whether any signal might object to a short text. It takes `enough` odd characters to raise a doubt."""
    narrow = text.encode("latin-1", "ignore")
    wide = len(text) - len(narrow)
    odd = _count(narrow, _ODD)
    common = _count(narrow, _COMMON)
    marks = odd + common
    size = marks + wide
    if 2 * odd >= enough:
        strays = _count(narrow, _STRAY)
        if (2 * strays >= enough and strays >= 0.04 * size) or "(cid:" in text or "/uni" in text:
            return True
        vowels = _count(narrow, _VOWEL)
        if (odd > 0.34 * size and odd > 2 * enough) or (vowels < 0.22 * marks and marks > max(wide, 5 * enough)):
            # Code has much punctuation, but its letters are those of words.
            letters = _count(narrow, _LETTER)
            if letters < marks / 2 or common < 0.72 * letters or not 0.28 * letters < vowels < 0.55 * letters:
                return True
    if common + wide < 40 and (text.count(" ,") + text.count("  .") > 2 or text.count("??") > 2):
        return True
    if wide < enough:
        return False
    unusual = _unusual().findall
    if wide > 100 and len(unusual(text[::5])) < 0.07 * size / 5:  # a fifth of it is enough to clear most text
        return False
    return len(unusual(text)) >= max(enough, 0.14 * size)


def _vowels_seldom_alternate(text: str) -> bool:
    """Catches a swap of common letters for each other. It is dearer than the rest, so only an opening gets it."""
    narrow = text.encode("latin-1", "ignore")
    if len(narrow) < 250 or (letters := int.from_bytes(narrow.translate(_SMALL))).bit_count() < 200:
        return False
    # With a flag in each byte, a shift by eight bits lays every letter over its neighbour.
    vowels = int.from_bytes(narrow.translate(_VOWEL))
    pairs = letters & (letters >> 8)
    return (pairs & (vowels ^ (vowels >> 8))).bit_count() < 0.55 * pairs.bit_count()


def doubtful_passages(text: str, looks: int | None = None) -> Iterator[tuple[int, int]]:
    """Where the doubtful stretches start and end; a long one comes in pieces. `looks` limits how many blocks are
    examined, evenly spread."""
    # In a long text, blocks overlap, so that a short passage cut in two is still seen.
    step = _BLOCK if len(text) < 2 * _LONGEST_PASSAGE else _BLOCK * 2 // 3
    if looks:
        step = max(_BLOCK, len(text) // looks)
    start = end = 0
    for at in range(0, max(1, len(text) - _BLOCK // 4), step):
        stop = at + _BLOCK if len(text) - at > _BLOCK * 5 // 4 else len(text)  # a short rest joins the last block
        if is_doubtful(text[at:stop]) or (at == 0 and _vowels_seldom_alternate(text[:stop])):
            if at > end or end - start >= _LONGEST_PASSAGE:
                if end:
                    yield start, end
                start = at
            end = stop
    if end:
        yield start, end


def fit_to_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """The run of lines in and around a passage where doubtful text most outweighs the rest, which would dilute it."""
    at = run_start = max(0, start - _BLOCK // 2)
    best, weight, heaviest = (start, end), 0, 0
    for line in text[at : end + _BLOCK // 2].split("\n"):
        at += len(line) + 1
        weight += len(line) if is_doubtful(line, 4) else -len(line)
        if weight <= 0:
            run_start, weight = at, 0
        elif weight > heaviest:
            best, heaviest = (run_start, at - 1), weight
    return best
