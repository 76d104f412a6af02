"""Signals for text made of ordinary letters that spell nothing.

Odd spelling alone condemns nothing, since some language is always odder. Each signal also needs positive evidence
of the fault: a shift that restores spelling, vowels that have moved, or capitals scattered inside words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from docsluice.gates.language_data import Alphabet, alphabets
from docsluice.gates.legibility_sample import Sample

Pairs = Mapping[tuple[str, str], int]

_ENOUGH = 1200  # characters of distinct words; more would change no verdict
_NOT_A_LETTER = 6.0  # bits
_SPELT = 4.7  # bits a character, below which text is spelt like some language
_UNSPELT = 5.2
_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_WORD = re.compile(r"\W?([^\W\d_]+)\W{0,2}")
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
    """Readings that move every letter alike, round the alphabet or along the code table, and that make one of the
    text's commonest characters a common letter."""
    letters = alphabet.letters
    written = _as_written(alphabet)
    commonest = [character for character, _ in counts.most_common(4)]
    turns = {
        letters.index(to) - letters.index(written[c]) for c in commonest if c in written for to in alphabet.frequent
    }
    for turn in {turn % len(letters) for turn in turns} - {0}:
        turned = dict(zip(" " + letters, " " + letters[turn:] + letters[:turn], strict=True))
        yield {form: turned[letter] for form, letter in written.items()}
    for offset in {ord(c) - ord(to) for c in commonest for to in alphabet.frequent} - {0}:
        yield {chr(ord(form) + offset): to for form, to in written.items() if ord(form) + offset >= 0} | {" ": " "}


def shifted(sample: Sample) -> float:
    """How much of the text's surprise goes away when every letter is moved by the same distance."""
    if sample.count("aAeEcCgp") < max(50, sample.visible / 2):
        return 0.0
    text = " ".join(sample.words)[:_ENOUGH]
    counts = Counter(text.replace(" ", ""))
    pairs = _pairs(text)
    if len(counts) < 16 or len(pairs) < 60:
        return 0.0
    plain = pairs if text.isascii() else _pairs(_unaccented(text))
    before = min(_bits(plain, _as_written(alphabet), alphabet) for alphabet in alphabets() if _uses(counts, alphabet))
    if before < _SPELT:
        return 0.0
    after = before
    for alphabet in alphabets():
        for reading in _shifts(counts, alphabet):
            read = [(reading[character], count) for character, count in counts.items() if character in reading]
            vowels = sum(count for letter, count in read if letter in alphabet.vowels)
            if len(dict(read)) >= 15 and vowels >= 0.25 * counts.total():
                after = min(after, _bits(pairs, reading, alphabet))
    return 1 - after / before if after < _SPELT else 0.0


def _uses(counts: Counter[str], alphabet: Alphabet) -> bool:
    return alphabet.letters.isascii() or any(letter in counts or letter.upper() in counts for letter in alphabet.vowels)


def swapped(sample: Sample) -> float:
    """In every alphabet, vowels alternate with consonants. This is how much better other letters do so."""
    if sample.count("acg") < max(200, 0.7 * sample.visible):
        return 0.0
    words = {match[1].lower() for word in sample.words[:300] if (match := _PLAIN_WORD.fullmatch(_unaccented(word)))}
    for alphabet in alphabets():
        spelt = sorted(word for word in words if not word.strip(alphabet.letters))
        text = " ".join(spelt)
        if len(text) < 200 or len(spelt) < 0.7 * min(300, len(sample.words)) or not _is_running_text(sample):
            continue
        pairs = _pairs(text)
        if len(set(text)) > 16 and _bits(pairs, _as_written(alphabet), alphabet) > _UNSPELT:
            inner = {pair: count for pair, count in pairs.items() if " " not in pair and pair[0] != pair[1]}
            return _alternation(inner, _likeliest_vowels(inner)) - _alternation(inner, set(alphabet.vowels))
    return 0.0


def _is_running_text(sample: Sample) -> bool:
    """Several words to a line or cell, of many lengths: not a list of names, keys or sequences."""
    lengths = Counter(map(len, sample.words))
    spaces = sample.text.count(" ")
    return spaces >= 2 * (sample.text.count("\n") + sample.text.count("\t")) and max(lengths.values()) < 0.35 * len(
        sample.words
    )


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
    words = [word for word in sample.words[:400] if 4 <= len(word) <= 20 and len(re.findall("[a-zA-Z]", word)) >= 3]
    broken = [word for word in words if _STRAY_CAPITAL.search(word)]
    if len(broken) < 15 or max(Counter(map(len, broken)).values()) > 0.4 * len(broken):  # keys have one length
        return 0.0
    return sum(not _pronounceable(word) for word in broken) / len(words)


def _pronounceable(word: str) -> bool:
    bits = alphabets()[0].bits
    spelt = (
        len(hump)
        for hump in _HUMP.findall(word)
        if sum(map(bits.__getitem__, pairwise(f" {hump.lower()} "))) < _UNSPELT * (len(hump) + 1)
    )
    return sum(spelt) >= len(word) / 2
