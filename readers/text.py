"""Plain text: paragraphs end at empty lines."""

import re

from docsluice.readers.decoding import decode
from docsluice.readers.layout import one_section
from docsluice.schemas.document import Block, Document, Paragraph, ReadOptions

TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def read(data: bytes, options: ReadOptions) -> Document:
    # Old DOS editors end a file with Ctrl-Z, and some exports pad it with zeros.
    text = "\n".join(TERMINAL_COLOUR.sub("", decode(data)).rstrip("\x1a\0").splitlines())
    paragraphs = re.split(r"\n\s*\n", text)
    blocks: list[Block] = [Paragraph(words) for paragraph in paragraphs if (words := paragraph.strip("\n").rstrip())]
    return one_section(blocks)
