"""The signals of each profile, with the value at which each refuses a text."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from docsluice.gates import legibility_characters as characters
from docsluice.gates import legibility_spelling as spelling
from docsluice.gates.legibility_sample import Sample


class Signal(NamedTuple):
    name: str
    measure: Callable[[Sample], float]
    threshold: float
    meaning: str


class Profile(NamedTuple):
    signals: tuple[Signal, ...]
    never_judged_below: int  # characters
    passed_from: int  # a shorter text can show a fault, but not the absence of one
    screened: bool  # the quick screen is set for the default signals, and would hide what stricter ones find
    judges_passages: bool


def _share(sample: Sample, belongs: Callable[[str], bool]) -> float:
    return sum(map(sample.text.count, filter(belongs, sample.characters))) / (sample.visible or 1)


def _is_hangul(character: str) -> bool:
    return unicodedata.name(character, "").startswith("HANGUL")


def _is_latin(character: str) -> bool:
    return unicodedata.name(character, "").startswith("LATIN")


def _is_hanja(character: str) -> bool:
    return unicodedata.name(character, "").startswith(("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH"))


def _ko_en_private_use(sample: Sample) -> float:
    if _share(sample, lambda character: _is_hangul(character) or _is_latin(character)) >= 0.4:
        return 0.0
    return _share(sample, lambda character: unicodedata.category(character) in ("Co", "Cn"))


def _ko_en_hanja(sample: Sample) -> float:
    return _share(sample, _is_hanja) if max(_share(sample, _is_hangul), _share(sample, _is_latin)) < 0.2 else 0.0


_DEFAULT = (
    Signal("glyph_names", characters.glyph_names, 0.3, "glyph names or numbers in place of letters"),
    Signal("control", characters.control, 0.15, "control characters in place of letters"),
    Signal("private_use", characters.private_use, 0.7, "private-use characters in place of letters"),
    Signal("replaced", characters.replaced, 0.3, "replacement characters in place of letters"),
    Signal("letters_lost", characters.letters_lost, 0.4, "punctuation whose letters were lost"),
    Signal("misdecoded", characters.misdecoded, 0.15, "text decoded with the wrong encoding"),
    Signal("mixed_scripts", characters.mixed_scripts, 0.12, "a random mixture of scripts"),
    Signal("random_bytes", characters.random_bytes, 0.05, "random bytes decoded as text"),
    Signal("rare_cjk", characters.rare_cjk, 0.4, "random Han or Hangul characters"),
    Signal("accents_only", characters.accents_only, 0.35, "another script shown as accented Latin letters"),
    Signal("jumbled", characters.jumbled, 0.05, "words jumbled by a legacy font or a wrong encoding"),
    Signal("misordered", characters.misordered, 0.06, "marks or letters stored in the wrong order"),
    Signal("shifted", spelling.shifted, 0.15, "letters shifted to other letters"),
    Signal("swapped", spelling.swapped, 0.2, "letters swapped for other letters"),
    Signal("noise", spelling.noise, 0.2, "letter noise, as from OCR in the wrong language"),
)
_KO_EN = (
    Signal("private_use", _ko_en_private_use, 0.08, "private-use or unassigned characters, and little Hangul or Latin"),
    Signal("hanja", _ko_en_hanja, 0.3, "hanja, and little Hangul or Latin"),
)
_PROFILES = {
    "default": Profile(_DEFAULT, never_judged_below=20, passed_from=80, screened=True, judges_passages=True),
    "ko-en": Profile(_KO_EN, never_judged_below=200, passed_from=200, screened=False, judges_passages=False),
}


@lru_cache(maxsize=32)
def parse_profile(profile: str) -> Profile:
    """A name, then any changes: "default", "ko-en", "default,noise=0.3,misordered=off"."""
    name, *changes = (piece.strip() for piece in profile.lower().split(","))
    if name not in _PROFILES:
        raise ValueError(f"unknown legibility profile {name!r}: use {' or '.join(_PROFILES)}")
    base = _PROFILES[name]
    signals = {signal.name: signal for signal in base.signals}
    for change in changes:
        key, _, value = (piece.strip() for piece in change.partition("="))
        if key not in signals:
            raise ValueError(f"the legibility profile {name} has no signal {key!r}: it has {', '.join(signals)}")
        signals[key] = signals[key]._replace(threshold=_threshold(key, value))
    stricter = any(signals[signal.name].threshold < signal.threshold for signal in base.signals)
    return base._replace(signals=tuple(signals.values()), screened=base.screened and not stricter)


def _threshold(key: str, value: str) -> float:
    if value == "off":
        return float("inf")
    if not value.replace(".", "", 1).isdecimal() or not 0 < float(value) <= 1:
        raise ValueError(f"the threshold of {key} must be a number above 0 and at most 1, or off; not {value!r}")
    return float(value)
