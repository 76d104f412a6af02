"""The exit gate: a model that has read a chunk says whether it is text at all."""

from msgspec import Struct

from docsluice.gates.replies import Malformed, parse

LONGEST_SUMMARY = 600


class Card(Struct):
    readable: bool
    summary: str


def read_card(reply: str) -> Card:
    card = parse(reply, Card)
    summary = " ".join(card.summary.split())[:LONGEST_SUMMARY]
    if card.readable and not summary:
        raise Malformed("no summary")
    return Card(card.readable, summary)
