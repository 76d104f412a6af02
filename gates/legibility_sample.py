"""A piece of text with each character reduced to its kind, so that signals can count at the speed of C."""

import unicodedata
from collections import Counter
from functools import cache, cached_property

from docsluice.gates.language_data import common_cjk

# Kinds of character. Where a script has case, the capital letter stands for its capitals.
#   a A  ASCII letter         e E  other Latin letter     c C  Cyrillic      g  Greek
#   h    common Han/Hangul    H    rare Han/Hangul        j    kana, jamo    w  a letter of any other script
#   m    a script's own mark  n    accent, joiner         d    digit         p  ASCII punctuation
#   s    sign from a legacy code page that has no place inside a word        o  any other symbol
#   x    control, unassigned  u    private use            r    U+FFFD        " "  white space
LETTERS = "aAeEcCghHjwm"
_STRAY_SIGNS = frozenset("¡¢£¤¥¦§¨©ª¬®¯¶¸¹º¼½¾¿ƒ‚„†‡ˆ‰‹›˜™±÷×²³µ°")
_HAN_AND_HANGUL = ("CJK UNIFIED", "HANGUL SYLLABLE")
_OTHER_CJK = frozenset(["CJK", "HANGUL", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HALFWIDTH", "IDEOGRAPHIC"])
_NOT_A_SCRIPT = frozenset(["COMBINING", "VARIATION", "MODIFIER", "MATHEMATICAL", "FULLWIDTH"])
_LETTERLIKE = range(0x2070, 0x2190)


@cache
def script(character: str) -> str:
    """The script of a letter or mark, with those of East Asia taken as one; "" for anything else."""
    if unicodedata.category(character)[0] not in "LM" or ord(character) in _LETTERLIKE or character in _STRAY_SIGNS:
        return ""
    name = unicodedata.name(character, "UNNAMED").split()[0]
    if name in _NOT_A_SCRIPT or "\u02b0" <= character <= "\u02ff":
        return ""
    return "CJK" if name in _OTHER_CJK or name == "BOPOMOFO" else name


def _letter_kind(character: str) -> str:
    if unicodedata.category(character)[0] == "M":
        return "m"
    match script(character):
        case "LATIN":
            kind = "a" if character.isascii() else "e"
        case "CYRILLIC":
            kind = "c"
        case "GREEK":
            return "g"
        case "CJK" if unicodedata.name(character).startswith(_HAN_AND_HANGUL):
            return "h" if character in common_cjk() else "H"
        case "CJK":
            return "j"
        case _:
            return "w"
    return kind.upper() if character.isupper() else kind


def _kind(character: str) -> str:
    if character in " \t\n\r\v\f":
        return " "
    if character in _STRAY_SIGNS:
        return "s"
    if character == "\ufffd":
        return "r"
    if script(character):
        return _letter_kind(character)
    match unicodedata.category(character):
        case "Cc" | "Cs":
            return "x"
        case "Cn":  # planes 1 to 3 gain scripts and emoji that this Python may not know yet
            return "o" if "\U00010000" <= character <= "\U0003ffff" else "x"
        case "Co":
            return "u"
        case "Nd":
            return "d"
        case "Zs" | "Zl" | "Zp":
            return " "
        case "Mn" | "Mc" | "Me" | "Cf" | "Lm":
            return "n"
        case _:
            return "p" if character.isascii() else "o"


def coincidence(text: str) -> float:
    """The chance that two characters picked from the text are the same: lowest where it is random."""
    return sum(count * (count - 1) for count in Counter(text).values()) / max(1, len(text) * (len(text) - 1))


class _Kinds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = kind = _kind(chr(code))
        return kind


_KINDS = _Kinds()


class Sample:
    def __init__(self, text: str) -> None:
        self.text = text
        self.kinds = text.translate(_KINDS)

    def count(self, kinds: str) -> int:
        return sum(map(self.kinds.count, kinds))

    @cached_property
    def letters(self) -> int:
        return self.count(LETTERS)

    @cached_property
    def visible(self) -> int:
        return len(self.kinds) - self.kinds.count(" ")

    @cached_property
    def characters(self) -> set[str]:
        return set(self.text)

    @cached_property
    def words(self) -> list[str]:
        """Each word once, so that a code repeated down a column counts as one piece of evidence."""
        return list(dict.fromkeys(self.text.split()))

    def variety(self, kinds: str) -> int:
        """How many different characters are of these kinds."""
        return sum(map("".join(self.characters).translate(_KINDS).count, kinds))
