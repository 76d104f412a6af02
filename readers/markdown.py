"""Markdown, as GitHub renders it."""

import re

import cmarkgfm

from docsluice.readers.decoding import decode
from docsluice.readers.html import blocks_of
from docsluice.readers.layout import one_section
from docsluice.schemas.document import Document, ReadOptions

FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n(?=[\w-]+:)(.*?)\n(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
RENDERING = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_HARDBREAKS
# No strikethrough: in Korean and Japanese a tilde marks a range, as in 3~5.
EXTENSIONS = ["table", "tagfilter"]


def read(data: bytes, options: ReadOptions) -> Document:
    text = FRONT_MATTER.sub("~~~~~~\n\\1\n~~~~~~\n", decode(data).lstrip("\ufeff"))
    # A footnote stays where it is written; as a link definition it would vanish.
    text = re.sub(r"(?m)^(\[\^[^\]\n]{1,50}\]):", r"\1 ", text)
    page = cmarkgfm.markdown_to_html_with_extensions(text, RENDERING, EXTENSIONS)
    # A tag that prose merely mentions, such as <template>, must not hide what follows it.
    return one_section(blocks_of(page, not_shown=frozenset()))
