"""Is this text language, or the debris of a failed extraction?"""

import re
from typing import NamedTuple

from docsluice.schemas.document import Condition, Document
from docsluice.schemas.states import GateResult


class Judgement(NamedTuple):
    result: GateResult
    signal: str = ""  # the cause in plain words; never quotes the text


_DEBRIS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")


def parse_profile(profile: str) -> None:
    if profile not in ("default", "ko-en"):
        raise ValueError(f"unknown legibility profile {profile!r}: use default or ko-en")


def judge_text(text: str, profile: str) -> Judgement:
    parse_profile(profile)
    if len(text) < 40:
        return Judgement(GateResult.TOO_SHORT)
    if len(_DEBRIS.findall(text)) > len(text) * 0.25:
        return Judgement(GateResult.FAILED, "control, private-use or replacement characters in place of text")
    return Judgement(GateResult.PASSED)


def judge_document(document: Document, profile: str) -> dict[int, Judgement]:
    return {p.number: judge_text(p.text(), profile) for p in document.parts if p.condition is Condition.READ}
