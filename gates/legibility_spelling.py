"""Signals for text made of ordinary letters that spell nothing.

Odd spelling alone condemns nothing, since some language is always odder. Each signal also needs positive evidence
of the fault: a shift that restores spelling, vowels that have moved, or capitals scattered inside words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from operator import itemgetter

from docsluice.gates.language_data import Alphabet, alphabets
from docsluice.gates.legibility_sample import Sample, coincidence

Pairs = Mapping[tuple[str, str], int]

_ENOUGH = 1200  # characters of distinct words; more would change no verdict
_NOT_A_LETTER = 6.0  # bits
_SPELT = 4.7  # bits a character, below which text is spelt like some language
_COMMON_SHARE = 0.42  # of all characters: prose has 0.7, and code less
_UNSPELT = 5.2
_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\w\s]?([^\W\d_]++)[^\w\s]{0,2}(?!\S)")
_THREE_LETTERS = re.compile(r"(?:[^a-zA-Z]*+[a-zA-Z]){3}")
_MARKUP = re.compile(r"&nbsp;|<br\b")  # often repeated, and spelt like no language
_PIECE = re.compile(r"(?=(\S{3}))")
_HUMP = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}")
_STRAY_CAPITAL = re.compile(r"(?:[a-z]{2}|\b[a-z])[A-Z]|[A-Z]{2}[a-z]{2}|[a-z][{<>$][a-zA-Z]|[a-z]\d[a-z]")


def _pairs(text: str) -> Counter[tuple[str, str]]:
    return Counter(pairwise(f" {text[:_ENOUGH]} "))


def _unaccented(text: str) -> str:
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))


def _bits(pairs: Pairs, reading: Mapping[str, str], alphabet: Alphabet) -> float:
    """The mean surprise of a character, when each is read as `reading` says. Any other is no letter."""
    total = 0.0
    for (first, second), count in pairs.items():
        letter = reading.get(second)
        before = reading.get(first, " ")
        total += count * (_NOT_A_LETTER if letter is None or before == letter == " " else alphabet.bits[before, letter])
    return total / sum(pairs.values())


def _as_written(alphabet: Alphabet) -> dict[str, str]:
    return {form: letter for letter in " " + alphabet.letters for form in (letter.upper(), letter)}


def _shifts(counts: Counter[str], alphabet: Alphabet) -> Iterator[dict[str, str]]:
    """Readings that move every letter alike, round the alphabet or along the code table. Only those that give
    common letters their usual share are worth trying."""
    letters, total = alphabet.letters, counts.total()
    commonest = [character for character, _ in counts.most_common(4)]
    anchors = [(character, letter) for character in commonest for letter in alphabet.common[:2]]
    turns = {(letters.index(c.lower()) - letters.index(to)) % len(letters) for c, to in anchors if c.lower() in letters}
    ciphers = [letters[turn:] + letters[:turn] for turn in turns if turn]
    ciphers += [cipher.upper() for cipher in ciphers if commonest[0].isupper()]
    common = [letters.index(letter) for letter in alphabet.common]
    for cipher in ciphers:
        if sum([counts.get(cipher[at], 0) for at in common]) >= _COMMON_SHARE * total:
            yield dict(zip(f" {cipher.lower()}{cipher.upper()}", f" {letters}{letters}", strict=False))
    by_code, common_codes = {ord(c): count for c, count in counts.items()}, list(map(ord, alphabet.common))
    for offset in {ord(character) - ord(to) for character, to in anchors} - {0}:
        if sum([by_code.get(code + offset, 0) for code in common_codes]) >= _COMMON_SHARE * total:
            written = _as_written(alphabet).items()
            yield {chr(ord(form) + offset): to for form, to in written if ord(form) + offset >= 0} | {" ": " "}


def shifted(sample: Sample) -> float:
    """How much of the text's surprise goes away when every letter is moved by the same distance."""
    if sample.count("aAeEcCgp") < max(50, sample.visible / 2):
        return 0.0
    text = _MARKUP.sub(" ", " ".join(sample.words)[: 4 * _ENOUGH])[:_ENOUGH]
    counts = Counter(text)
    del counts[" "]
    # The ten digits, moved onto letters, can pass for a language.
    if len(counts) < 16 or sum(counts[digit] for digit in "0123456789") > 0.3 * counts.total():
        return 0.0
    readings = [
        (reading, alphabet)
        for alphabet in alphabets()
        for reading in _shifts(counts, alphabet)
        if len({reading[character] for character in counts if character in reading}) >= 15
    ]
    if not readings or len(pairs := _pairs(text)) < 60:
        return 0.0
    plain = pairs if text.isascii() else _pairs(_unaccented(text))
    before = min(_bits(plain, _as_written(alphabet), alphabet) for alphabet in alphabets() if _uses(counts, alphabet))
    if before < _SPELT:
        return 0.0
    after, reading = min(
        ((_bits(pairs, reading, alphabet), reading) for reading, alphabet in readings), key=itemgetter(0)
    )
    # Digits and signs, which code is full of, say nothing of how well the letters are spelt.
    others = sum(count for (_, second), count in pairs.items() if second not in reading) / pairs.total()
    return max(0.0, 1 - after / before) if after - others * _NOT_A_LETTER < _SPELT * (1 - others) else 0.0


def _uses(counts: Counter[str], alphabet: Alphabet) -> bool:
    return alphabet.letters.isascii() or any(letter in counts or letter.upper() in counts for letter in alphabet.vowels)


def swapped(sample: Sample) -> float:
    """In every alphabet, vowels alternate with consonants. This is how much better other letters do so."""
    if sample.count("acCg") < max(200, 0.7 * sample.visible):
        return 0.0
    if not _is_running_text(sample):
        return 0.0
    plain = _unaccented(" ".join(sample.words[:300])).lower()
    words = set(_PLAIN_WORD.findall(plain))
    for alphabet in alphabets():
        spelt = sorted(word for word in words if not word.strip(alphabet.letters))
        text = " ".join(spelt)
        if len(text) < 200 or len(spelt) < 0.7 * min(300, len(sample.words)):
            continue
        pairs = _pairs(text)
        if len(set(text)) > 16 and _bits(pairs, _as_written(alphabet), alphabet) > _UNSPELT:
            inner = {pair: count for pair, count in pairs.items() if " " not in pair and pair[0] != pair[1]}
            return _alternation(inner, _likeliest_vowels(inner)) - _alternation(inner, set(alphabet.vowels))
    return 0.0


def _is_running_text(sample: Sample) -> bool:
    """Several words to a line or cell, of many lengths: not a list of names, keys or sequences."""
    if sample.text.count(" ") < 2 * (sample.text.count("\n") + sample.text.count("\t")):
        return False
    return max(Counter(map(len, sample.words)).values()) < 0.35 * len(sample.words)


def _alternation(pairs: Pairs, vowels: set[str]) -> float:
    return sum(count for (a, b), count in pairs.items() if (a in vowels) != (b in vowels)) / (sum(pairs.values()) or 1)


def _likeliest_vowels(pairs: Pairs) -> set[str]:
    """Sukhotin's algorithm: take as a vowel the letter with the most consonants beside it, while any gains by it."""
    contacts: Counter[str] = Counter()
    for (first, second), count in pairs.items():
        contacts[first] += count
        contacts[second] += count
    vowels = set()
    while contacts and (best := contacts.most_common(1)[0])[1] > 0:
        vowel = best[0]
        vowels.add(vowel)
        del contacts[vowel]
        for letter in contacts:
            contacts[letter] -= 2 * (pairs.get((letter, vowel), 0) + pairs.get((vowel, letter), 0))
    return vowels


def noise(sample: Sample) -> float:
    """Words with stray capitals and signs in them and nothing pronounceable, as OCR in the wrong language leaves."""
    if sample.count("aA") < max(150, sample.visible / 2) or sample.count("a") < sample.count("A"):
        return 0.0
    if sample.kinds.count("aA") < 8:
        return 0.0
    words = [word for word in sample.words[:400] if 4 <= len(word) <= 20 and _THREE_LETTERS.match(word)]
    # A backslash starts a command in TeX and troff.
    broken = [word for word in words if _STRAY_CAPITAL.search(word) and not re.search(r"\\[a-z]", word)]
    if len(broken) < 15 or max(Counter(map(len, broken)).values()) > 0.4 * len(broken):  # keys have one length
        return 0.0
    if coincidence(re.sub("[^a-zA-Z]", "", "".join(broken))) < 1.3 / 52:  # and use all letters alike
        return 0.0
    # Code and markup also join capitals and signs to words, but those are real words, and they recur.
    pieces = _PIECE.findall(" ".join(words))[:600]
    if len(set(pieces)) < 0.55 * len(pieces) or sum(map(_pronounceable, words)) > 0.42 * sum(map(len, words)):
        return 0.0
    return sum(_pronounceable(word) < len(word) / 2 for word in broken) / len(words)


def _pronounceable(word: str) -> int:
    """How many of its letters stand in pieces that some language could spell."""
    bits = alphabets()[0].bits
    spelt = (
        len(hump)
        for hump in _HUMP.findall(word)
        if sum(map(bits.__getitem__, pairwise(f" {hump.lower()} "))) < _UNSPELT * (len(hump) + 1)
    )
    return sum(spelt)
