"""Is this text language, or the debris of a failed extraction? docs/legibility.md gives the method."""

from collections.abc import Iterable
from typing import NamedTuple

from docsluice.gates.legibility_profiles import Profile, parse_profile
from docsluice.gates.legibility_sample import Sample
from docsluice.gates.legibility_screen import doubtful_passages, fit_to_lines, is_doubtful
from docsluice.schemas.document import Condition, Document
from docsluice.schemas.states import GateResult

__all__ = ["Judgement", "judge_document", "judge_text", "parse_profile"]

_PAGE = 4000  # characters. Longer texts are judged passage by passage.
_SHORTEST_PASSAGE = 250
_SHARE_OF_PAGE = 0.25  # less than this is a formula or the labels of a figure, not the page's text
_LOOKS_AT_SHEET = 128  # a sheet may hold millions of rows, and a few bad ones are not worth the time to find
_SHORT_PART = 400  # some signals need this much, so shorter parts are also judged together


class Judgement(NamedTuple):
    result: GateResult
    cause: str = ""  # in plain words; it never quotes the text
    start: int = 0  # the character at which the fault begins
    place: str = ""

    @property
    def signal(self) -> str:
        return f"{self.cause}, {self.place}" if self.place else self.cause


_PASSED = Judgement(GateResult.PASSED)
_TOO_SHORT = Judgement(GateResult.TOO_SHORT)


def judge_text(text: str, profile: str) -> Judgement:
    """Fails if the text is garbled as a whole or in any passage."""
    return _judge(text, parse_profile(profile), _SHORTEST_PASSAGE)


def judge_document(document: Document, profile: str) -> dict[int, Judgement]:
    """A judgement for each part that was read, by its number."""
    rules = parse_profile(profile)
    judgements: dict[int, Judgement] = {}
    short: dict[int, str] = {}
    for part in document.parts:
        if part.condition is Condition.READ:
            text = part.text()
            tolerated = int(min(len(text), _PAGE) * _SHARE_OF_PAGE) if part.kind == "page" else 0
            looks = _LOOKS_AT_SHEET if part.kind == "sheet" else None
            judgements[part.number] = judgement = _judge(text, rules, max(tolerated, _SHORTEST_PASSAGE), looks)
            if judgement.result is GateResult.TOO_SHORT or (
                judgement.result is GateResult.PASSED and rules.judges_passages and len(text) < _SHORT_PART
            ):
                short[part.number] = text
    if len(short) > 1:
        judgements |= _judge_together(short, rules)
    return judgements


def _judge_together(texts: dict[int, str], rules: Profile) -> dict[int, Judgement]:
    whole = "\n".join(texts.values())
    together = _judge(whole, rules, len(whole) // 2)
    if together.result is GateResult.FAILED:
        failed = Judgement(GateResult.FAILED, together.cause, place="over several short parts")
        culprits = [number for number, text in texts.items() if rules.screened and is_doubtful(text, 1)]
        return dict.fromkeys(culprits or texts, failed)
    return {}


def _judge(text: str, rules: Profile, least_garbled: int, looks: int | None = None) -> Judgement:
    length = len(text.strip())
    if length < rules.never_judged_below:
        return _TOO_SHORT
    passages = list(doubtful_passages(text, looks)) if rules.screened else _every_passage(text, rules)
    if passages and (len(text) <= _PAGE or not rules.judges_passages):
        if objection := _objection(text, rules):
            return Judgement(GateResult.FAILED, objection)
        if sum(end - start for start, end in passages) == len(text) < _PAGE / 4:
            passages = []
    if passages and rules.judges_passages and (fault := _garbled_passage(text, passages, rules, least_garbled)):
        return fault
    return _PASSED if length >= rules.passed_from else _TOO_SHORT


def _every_passage(text: str, rules: Profile) -> list[tuple[int, int]]:
    """Those that the screen would pick, so that a stricter profile misses nothing, and then all the rest."""
    picked = list(doubtful_passages(text)) if rules.judges_passages else []
    return picked + [(start, min(start + _PAGE, len(text))) for start in range(0, len(text), _PAGE)]


def _garbled_passage(text: str, passages: Iterable[tuple[int, int]], rules: Profile, least: int) -> Judgement | None:
    garbled = 0
    first = None
    for passage in passages:
        start, end = fit_to_lines(text, *passage)
        if end - start >= _SHORTEST_PASSAGE and (objection := _objection(text[start:end], rules)):
            first = first or Judgement(GateResult.FAILED, objection, start, _place(text, start, end))
            garbled += end - start
            if garbled >= least:
                return first
    return None


def _place(text: str, start: int, end: int) -> str:
    if start == 0 and end - start >= min(len(text), _PAGE / 2):
        return ""
    line = text.count("\n", 0, start) + 1
    return f"from line {line:,} of its text, {start / len(text):.0%} of the way through"


def _objection(text: str, rules: Profile) -> str:
    sample = Sample(text)
    return next((signal.meaning for signal in rules.signals if signal.measure(sample) >= signal.threshold), "")
