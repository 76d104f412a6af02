"""Markdown, as GitHub renders it."""

import re

import comrak

from docsluice.readers.decoding import decode
from docsluice.readers.html import BLOCKS, blocks_of
from docsluice.readers.layout import one_section
from docsluice.schemas.document import Document, ReadOptions

FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(?=[\w-]+:)(.*?)\n(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
RENDERING = comrak.RenderOptions()
RENDERING.unsafe_ = RENDERING.hardbreaks = True  # the HTML is only read for its text
# No strikethrough: in Korean and Japanese a tilde marks a range, as in 3~5.
EXTENSIONS = comrak.ExtensionOptions()
EXTENSIONS.table = True
NOT_TEXT = re.compile(r"^ *<(script|style|svg)\b(?:[^<]*<(?!/?\1))*[^<]*</\1>", re.MULTILINE | re.IGNORECASE)
INLINE = "a abbr b big br cite code col colgroup del em font i img input ins kbd mark picture q rp rt ruby s samp small"
INLINE += " source span strike strong sub sup tt u var video wbr"
# Prose also puts other words in angle brackets, as in List<String>. Those are text, and hide nothing after them.
TAGS = "|".join(sorted(BLOCKS.union(INLINE.split()) - {"title", "textarea"}))
NOT_A_TAG = re.compile(rf"<(?!/?p>|!--|/?(?:{TAGS})[\s/>])", re.IGNORECASE)


def read(data: bytes, options: ReadOptions) -> Document:
    text = decode(data)
    if front := FRONT_MATTER.match(text):
        text = f"~~~~~~\n{front[1]}\n~~~~~~\n{text[front.end() :]}"
    if "[^" in text:  # A footnote stays where it is written; as a link definition it would vanish.
        text = re.sub(r"(?m)^(\[\^[^\]\n]{1,50}\]):", r"\1 ", text)
    page = comrak.render_markdown(text, extension_options=EXTENSIONS, render_options=RENDERING)
    if re.search("<(?i:script|style|svg)", page):  # found many times faster than a line that begins with one
        page = NOT_TEXT.sub("", page)
    return one_section(blocks_of(NOT_A_TAG.sub("&lt;", page)))
