"""What HWP and HWPX share: outline levels, paragraph numbers, and where the text of each kind of control goes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from docsluice.readers import exponents, numbering
from docsluice.readers.layout import running_text, text_block
from docsluice.readers.numbering import Numbering
from docsluice.schemas.document import Block

# In the order of their codes in HWP, under their names in HWPX.
NUMBER_FORMATS = {
    "DIGIT": "1",
    "CIRCLED_DIGIT": numbering.CIRCLED,
    "ROMAN_CAPITAL": "I",
    "ROMAN_SMALL": "i",
    "LATIN_CAPITAL": numbering.UPPER,
    "LATIN_SMALL": numbering.LOWER,
    "CIRCLED_LATIN_CAPITAL": "".join(map(chr, range(ord("Ⓐ"), ord("Ⓩ") + 1))),
    "CIRCLED_LATIN_SMALL": "".join(map(chr, range(ord("ⓐ"), ord("ⓩ") + 1))),
    "HANGUL_SYLLABLE": numbering.GANADA,
    "CIRCLED_HANGUL_SYLLABLE": "㉮㉯㉰㉱㉲㉳㉴㉵㉶㉷㉸㉹㉺㉻",
    "HANGUL_JAMO": numbering.CONSONANTS,
    "CIRCLED_HANGUL_JAMO": "㉠㉡㉢㉣㉤㉥㉦㉧㉨㉩㉪㉫㉬㉭",
    "HANGUL_PHONETIC": numbering.SINO_KOREAN,
    "IDEOGRAPH": numbering.HANJA,
}


class Numbered(NamedTuple):
    """A paragraph shape that numbers its paragraphs."""

    is_outline: bool
    numbering: int
    depth: int


@dataclass(slots=True)
class Line:
    """A paragraph being read."""

    pieces: list[str] = field(default_factory=list)
    before: list[Block] = field(default_factory=list)
    after: list[Block] = field(default_factory=list)

    def attach(self, blocks: list[Block], in_line: bool) -> None:
        """A table or drawing never splits a sentence: it leads the paragraph or follows it."""
        leads = in_line and not self.after and not any(map(str.strip, self.pieces))
        (self.before if leads else self.after).extend(blocks)


@dataclass(slots=True)
class Outline:
    shapes: dict[int, Numbered] = field(default_factory=dict)
    numberings: dict[int, Numbering] = field(default_factory=dict)
    raised: set[int] = field(default_factory=set)  # the character shapes of superscripts
    outline_numbering: int = 0  # each section names its own
    asides: list[Block] = field(default_factory=list)  # wait for the end of the outermost paragraph
    seen: set[str] = field(default_factory=set)

    def text(self, text: str, shape: int) -> list[Block]:
        text = text.strip().replace("\uf53a", "한")  # the old-style syllable in the program's own name
        if (numbered := self.shapes.get(shape)) is None:
            return [text_block(text)] if text else []
        counter = self.numberings.get(self.outline_numbering if numbered.is_outline else numbered.numbering)
        label = counter.next_label(numbered.depth) if counter else ""
        level = numbered.depth + 1 if numbered.is_outline and text else 0
        return [text_block((label + text).rstrip(), level)] if text or label else []

    def finish(self, line: Line, shape: int) -> list[Block]:
        return line.before + self.text(exponents.settle("".join(line.pieces)), shape) + line.after

    def add_running_text(self, blocks: list[Block]) -> None:
        self.asides += running_text(blocks, self.seen)

    def take_asides(self) -> list[Block]:
        asides, self.asides = self.asides, []
        return asides
