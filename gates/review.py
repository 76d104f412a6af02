"""The policy gate. Only an explicit, known answer for every item counts as an answer."""

from enum import StrEnum

from msgspec import Struct

from docsluice.gates.replies import Malformed, parse
from docsluice.schemas.states import Failure


class Ruling(StrEnum):
    PASS = "pass"
    NEEDS_FIX = "needs_fix"
    BLOCK = "block"


class Item(Struct):
    id: int
    verdict: Ruling


class Review(Struct):
    items: list[Item]
    checked: bool


def read_review(reply: str, asked: int) -> list[Ruling]:
    """The rulings on items 1 to `asked`."""
    review = parse(reply, Review)
    if not review.checked:
        raise Malformed("not checked")
    items = sorted(review.items, key=lambda item: item.id)
    if [item.id for item in items] != list(range(1, asked + 1)):
        raise Malformed("not one answer for each item")
    return [item.verdict for item in items]


def objection(ruling: Ruling | None) -> Failure | None:
    """Why a chunk with this ruling, or with none, may not be published."""
    match ruling:
        case Ruling.PASS | Ruling.NEEDS_FIX:
            return None
        case Ruling.BLOCK:
            return Failure.REVIEW_BLOCKED
        case None:
            return Failure.REVIEW_UNKNOWN
