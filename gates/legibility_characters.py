"""Signals read from the characters alone. Each returns a share from 0 to 1, and 0 where evidence is too thin."""

import re
from collections import Counter
from itertools import pairwise

from docsluice.gates.legibility_sample import Sample, coincidence, script

_LEADER = re.compile(
    r"([\ufffd?\x01-\x08\x0e-\x1f])(?<!\1.)\1{5,}+ *+\d{1,4} *+$", re.MULTILINE
)  # in a table of contents
_QUESTION_RUN = re.compile(r"\?{2,}")
_STRANDED = re.compile(r"(?<![^\s(])[,，、。](?![^\s)])")
_GLYPH_NAME = re.compile(
    r"\(cid:\d+\)|GLYPH(?:<[^<>\n]{1,80}>|\(\w+\))"
    r"|(?:/(?:uni[0-9A-F]{4}|(?:[gGcCia]|gid|cid|glyph|afii|MT)\d+|G[0-9A-F]{2,4})(?:\.\w+)? ?){3,}"
    r"|(?:uni[0-9A-F]{4}){3,}"
)
# Matches the first of two neighbours that no spelling puts together.
_ODD_JOINT = re.compile(r"[aA](?=[cCwms])|[eE](?=[cCgwms])|[cCwm](?=[aAeEs])|s(?=[aAeEcCws])|a(?=E)|e(?=[AE])|c(?=C)")
_BORROWED = 3  # an orthography may take a few letters from elsewhere, as Ossetian takes æ
_ACCENTED_RUN = re.compile(r"[eEs]{4,}")
_SIGNS = "\u093e-\u094c\u09be-\u09cc\u0a3e-\u0a4c\u0abe-\u0acc\u0b3e-\u0b4c\u0bbe-\u0bcc\u0d3e-\u0d4c"
_MISPLACED = re.compile(
    # A vowel sign that follows no letter.
    f"(?<!\\S)[{_SIGNS}\u0c3e-\u0c4d\u0cbe-\u0ccd\u0dca-\u0ddf\u102b-\u1032\u17b6-\u17c5]"
    # A sign drawn left of its consonant, and stored there.
    f"|(?<=[{_SIGNS}])[\u093f\u09bf\u09c7\u09c8\u0a3f\u0abf\u0b47\u0bc6-\u0bc8\u0d46-\u0d48]"
    # Thai: a mark on a vowel that stands alone.
    "|(?<=[\u0e30\u0e32\u0e40-\u0e44])[\u0e31\u0e34-\u0e39\u0e47-\u0e4c]"
)
_ASCII = bytes(range(128))
_FINAL_FORMS = "ةىךםןףץ"
_LONE_STOP = re.compile(r"^ {2,}[.。] *$", re.MULTILINE)
# Encodings that UTF-8 gets misread as, by the kinds of letter that each then shows.
_MISTAKEN_FOR_UTF8 = {
    "eE": ("cp1252", "latin-1", "cp1250", "mac-roman", "cp437", "cp850"),
    "cC": ("cp1251", "koi8-r", "cp866"),
    "hHj": ("gbk", "cp932", "cp949", "big5"),
}
_READ_AS_AND_WRITTEN_IN = [
    *((wrong, "euc-kr") for wrong in ("gbk", "big5", "euc-jp")),
    *((wrong, "gb2312") for wrong in ("big5", "euc-jp")),
    *(("gbk", right) for right in ("big5", "cp932")),
]


def control(sample: Sample) -> float:
    if sample.count("x") < 10:
        return 0.0
    count = Sample(_LEADER.sub("", sample.text)).count("x")
    share = count / sample.visible
    # Terminal escapes, separators and overstrike use one or two codes; a font's glyph numbers use many.
    return share if count >= 10 and sample.variety("x") >= (2 if share > 0.5 else 5) else 0.0


def private_use(sample: Sample) -> float:
    # Bullets stand alone or in pairs, and draw on a few symbols.
    if sample.count("u") < 20 or sample.variety("u") < 12:
        return 0.0
    in_runs = sum(map(len, re.findall("u{3,}", sample.kinds)))
    return in_runs / (in_runs + sample.letters + sample.count("d") + 1)


def replaced(sample: Sample) -> float:
    if "r" not in sample.kinds and "??" not in sample.text:
        return 0.0
    text = _LEADER.sub("", sample.text)
    runs = [len(run) for run in _QUESTION_RUN.findall(text)]
    # "???" in every empty cell says "unknown". Lost words differ in length.
    lost = text.count("\ufffd") + (sum(runs) if len(set(runs)) >= 3 else 0)
    return lost / (lost + sample.letters + sample.count("d")) if lost >= 12 else 0.0


def letters_lost(sample: Sample) -> float:
    """Commas and full stops that follow nothing, where hardly a letter is left."""
    if sample.letters > sample.visible / 4:
        return 0.0
    stranded = len(_LONE_STOP.findall(sample.text))
    if stranded + len(_STRANDED.findall(sample.text)) < 5:
        return 0.0
    stranded += sum(len(_STRANDED.findall(line)) for line in sample.text.split("\n") if not _between_numbers(line))
    return stranded / (stranded + sample.letters + sample.count("d") / 10) if stranded >= 5 else 0.0


def _between_numbers(line: str) -> bool:
    return len(re.findall(r"\d +, +-?(?=\d)", line)) * 2 > line.count(",")


def glyph_names(sample: Sample) -> float:
    if not any(hint in sample.text for hint in ("(cid:", "GLYPH", "/", "uni")):
        return 0.0
    names = _GLYPH_NAME.findall(sample.text)
    covered = "".join(names)
    if len(set(re.findall(r"\d[0-9A-F]*", covered))) < 8:
        return 0.0
    # A name stands for one character, however long it is.
    lost = max(len(names), covered.count("/"), covered.count("uni"))
    return lost / (lost + max(0, sample.visible - len(covered)))


def rare_cjk(sample: Sample) -> float:
    if sample.count("H") < 20 or sample.variety("H") < 20:
        return 0.0
    # A dictionary lists rare characters one by one, and names of people or plants in twos and threes.
    words = re.findall("[^ opd]{2,}", sample.kinds)
    rare = sum(word.count("H") * (1 if len(word) > 3 else 0.5) for word in words)
    if rare < 20 or _in_code_order(sample):
        return 0.0
    return rare / (sample.count("hHjwcC") + sample.count("aA") / 4)


def _in_code_order(sample: Sample) -> bool:
    """A chart of a character set, or of a font."""
    letters = [character for character in sample.text if character > "\x7f"]
    return sum(first < second for first, second in pairwise(letters)) > 0.8 * len(letters)


def mixed_scripts(sample: Sample) -> float:
    """Neighbouring letters of different scripts, where there are too many scripts for a formula or a glossary."""
    if sample.count("w") < 3 or len(set(map(script, sample.characters)) - {""}) < 5:
        return 0.0
    joints = [(a, b) for a, b in pairwise(map(script, sample.text)) if a and b]
    changes = [joint for joint in joints if joint[0] != joint[1]]
    return len(changes) / len(joints) if len(changes) >= 12 and len(set(changes)) >= 8 else 0.0


def jumbled(sample: Sample) -> float:
    """Words broken by stray signs, capitals and foreign letters: bytes shown in a code page that isn't theirs."""
    if sample.count("eEcCwms") < 12:
        return 0.0
    odd = [sample.text[match.start() : match.start() + 2] for match in _ODD_JOINT.finditer(sample.kinds)]
    for _ in range(_BORROWED):
        if len(odd) < 12:
            return 0.0
        culprit = Counter("".join(odd)).most_common(1)[0][0]
        odd = [joint for joint in odd if culprit not in joint]
    if len(set(odd)) < 12 or _in_code_order(sample):
        return 0.0
    return len(odd) / (sample.letters + sample.count("s"))


def accents_only(sample: Sample) -> float:
    """Latin words made of accented letters alone: another alphabet read as Latin-1."""
    if sample.count("eE") < 24 or sample.variety("eE") < 12 or _in_code_order(sample):
        return 0.0
    return sum(map(len, _ACCENTED_RUN.findall(sample.kinds))) / (sample.letters + sample.count("s"))


def random_bytes(sample: Sample) -> float:
    """Every ASCII sign about as likely as any other, with other characters strewn among them."""
    if sample.text.isascii() or sample.count("p") < 20 or sample.variety("p") < 14:
        return 0.0
    printable = re.sub("[^!-~]", "", sample.text)
    if coincidence(printable) > 1.6 / 94:
        return 0.0
    return len(re.findall("[aAdp][^aAdp ]", sample.kinds)) / sample.visible


def misdecoded(sample: Sample) -> float:
    """The share of the text that turns into other, likelier text when a wrong decoding is undone."""
    if sample.text.isascii():
        return 0.0
    codecs = [codec for kinds, codecs in _MISTAKEN_FOR_UTF8.items() if sample.count(kinds) >= 8 for codec in codecs]
    text = " ".join(sample.words) if codecs else ""
    foreign = len(text) - len(text.encode("ascii", "ignore"))
    if any(_is_utf8(text, foreign, codec) for codec in codecs):
        # One letter takes two or three such characters.
        return foreign / (foreign + 2 * len(re.findall("[a-zA-Z]", text)))
    east_asian = sample.count("hHj")
    if east_asian >= 24 and sample.count("H") >= 0.15 * east_asian:
        for wrong, right in _READ_AS_AND_WRITTEN_IN:
            after = Sample(sample.text.encode(wrong, "ignore").decode(right, "ignore"))
            # Any pair of bytes is some character, and often a common one: it takes many to be sure.
            if after.variety("hj") >= max(30, 12 * after.variety("H")) and after.count("hj") >= 0.6 * east_asian:
                return east_asian / sample.letters
    return 0.0


def _is_utf8(text: str, foreign: int, codec: str) -> bool:
    data = text.encode(codec, "ignore")
    high = data.translate(None, _ASCII)
    if len(high) < 0.7 * foreign:
        return False
    regained = data.decode("utf-8", "ignore").encode().translate(None, _ASCII)
    if len(regained) < 0.7 * len(high) or len(set(regained.decode())) < 8:
        return False
    # Some bytes form valid UTF-8 by chance, but then in no one script.
    scripts = Counter(filter(None, map(script, regained.decode())))
    return max(scripts.values(), default=0) >= max(8, 0.85 * scripts.total())


def misordered(sample: Sample) -> float:
    """Marks and final letters stored in the order in which they were drawn, as a share of the words."""
    if sample.count("w") < 50:
        return 0.0
    misplaced = len(_MISPLACED.findall(sample.text)) if "m" in sample.kinds else 0
    share = misplaced / (sample.letters / 6) if misplaced >= 5 else 0.0  # not every script has spaces
    words = [word for word in sample.words if len(word) > 2]
    backwards = sum(word[0] in _FINAL_FORMS for word in words)
    if backwards >= 8 and backwards > 4 * sum(word[-1] in _FINAL_FORMS for word in words):
        share = max(share, backwards / len(words))
    return min(share, 1.0)
