"""Bytes to text."""

import codecs
import re

from chardetng_py import EncodingDetector

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# The detector uses the web's names, which stand for Windows' wider character sets.
_WIDER = {"euc-kr": "cp949", "shift_jis": "cp932", "gbk": "gb18030", "big5": "cp950", "windows-874": "cp874"}
_SAMPLE = 1 << 16
_FEW_SYLLABLES = re.compile(rb"(?:[\x00-\x7f]*+[\xb0-\xc8][\xa1-\xfe]){1,6}[\x00-\x7f]*+")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")


def decode(data: bytes) -> str:
    """Bytes that fit no letter become U+FFFD, for the legibility gate to weigh."""
    return data.decode(detect(data), "replace").removeprefix("\ufeff")


def detect(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    head = data[:_SAMPLE].rstrip(b"\0")
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) // 32 + 1:  # UTF-16 without its mark: each space and digit has a zero byte
        return "utf-16-be" if even > odd else "utf-16-le"
    first = None if data.isascii() else _BEYOND_ASCII.search(data)
    if first is None:
        return "iso2022_jp" if b"\x1b$B" in head else "utf-8"
    sample = data[max(0, first.start() - 100) : first.start() + _SAMPLE]
    as_utf8 = sample.decode(errors="replace")
    invalid = as_utf8.count("\ufffd") - sample.count("\ufffd".encode())
    valid = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - invalid
    if valid > 2 * invalid or data.startswith(codecs.BOM_UTF8):  # a stray byte does not undo UTF-8
        return "utf-8"
    if _FEW_SYLLABLES.fullmatch(sample):  # too short for statistics, and all of it is everyday Hangul
        return "cp949"
    detector = EncodingDetector()
    detector.feed(sample, last=False)
    name = detector.guess(tld=None, allow_utf8=False).lower()
    return _WIDER.get(name, name)
