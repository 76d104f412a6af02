"""Telling text, in any encoding, from ciphertext and other binary data."""

import codecs
import re

SAMPLE_BYTES = 8192
# A tenth of random bytes are among these. Text in a byte-wide encoding has next to none.
CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\v\f\r\x0e\x0f\x1a\x1b"))

FOREIGN = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*", b"BM"): "a picture",
    (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"BZh", b"\xfd7zXZ", b"ALZ\x01", b"EGGA"): "a compressed archive",
    (b"MZ", b"\x7fELF"): "a program",
    (b"\0\x05\x16\x07",): "macOS metadata about another file",
    (b"\0" * 64,): "zeros where its header should be",
}


def text_sample(data: bytes) -> str | None:
    """The start of the file, with at least its ASCII characters right; None if it is not text."""
    sample = data[:SAMPLE_BYTES]
    # Some exports pad the last block with zeros.
    narrow = sample.rstrip(b"\0") if len(data) <= SAMPLE_BYTES else sample
    controls = len(narrow) - len(narrow.translate(None, CONTROL_BYTES))
    marked_wide = sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if narrow and controls <= len(narrow) // 50 and not marked_wide:
        return narrow.decode("utf-8", "replace")
    # Read as UTF-16, an eighth of random bytes are lone surrogates or private-use characters.
    readings = []
    for encoding in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(sample)
        except UnicodeDecodeError:
            continue
        # Control characters other than NUL separate the fields of some exports.
        odd = "\0" if encoding == "utf-8" else "\0-\x08\ue000-\uf8ff\ufffe\uffff"
        if text and len(re.findall(f"[{odd}]", text)) <= len(text) // 25:
            readings.append(text)
    return max(readings, key=lambda text: len(text.encode("ascii", "ignore")), default=None)


def what_it_is(data: bytes) -> str:
    for signatures, description in FOREIGN.items():
        if data.startswith(signatures):
            return description
    return "unrecognisable binary data, perhaps encrypted by DRM"
