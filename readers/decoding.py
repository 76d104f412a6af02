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
_ESCAPES = {b"\x1b$B": "iso2022_jp", b"\x1b$)C": "iso2022_kr"}
# On the web, and so to the detector, these names stand for Windows' wider character sets.
_WIDER = {"euc_kr": "cp949", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "big5": "cp950"}
_WIDER |= {"iso8859-1": "cp1252", "iso8859-9": "cp1254", "tis-620": "cp874"}
_SAMPLE = 1 << 16
_FEW_SYLLABLES = re.compile(rb"(?:[\x00-\x7f]*+[\xb0-\xc8][\xa1-\xfe]){1,6}[\x00-\x7f]*+")
# The detector takes a lone £, ¥, ½ or µ for a Polish or Slovak letter.
_WESTERN_SIGN = re.compile(rb"(?<![A-Za-z\x80-\xff])(?:[\xa3\xa5\xbc-\xbe](?![@-~\x80-\xff])|\xb5(?=[A-Za-z]\b))")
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
        return next((encoding for escape, encoding in _ESCAPES.items() if escape in head), "utf-8")
    sample = data[max(0, first.start() - 100) : first.start() + _SAMPLE]
    as_utf8 = sample.decode(errors="replace")
    invalid = as_utf8.count("\ufffd") - sample.count("\ufffd".encode())
    valid = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - invalid
    if valid > 2 * invalid or data.startswith(codecs.BOM_UTF8):  # a stray byte does not undo UTF-8
        return "utf-8"
    if _FEW_SYLLABLES.fullmatch(sample):  # too short for statistics, and all of it is everyday Hangul
        return "cp949"
    detector = EncodingDetector()
    detector.feed(_WESTERN_SIGN.sub(b" ", sample), last=False)
    return codec_for(detector.guess(tld=None, allow_utf8=False))


def codec_for(label: str) -> str:
    """Python's name for what a browser understands by `label`. Raises LookupError."""
    name = codecs.lookup(label.lower().removeprefix("x-").replace("windows-", "cp")).name
    return _WIDER.get(name, name)
