"""Patterns must match alike on every Python that we support."""

import re
from pathlib import Path

import pytest

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


@pytest.mark.parametrize("folder", ["app", "streams", "agents", "readers", "gates", "index", "schemas"])
def test_no_group_is_possessive(folder):
    """Before 3.11.5, and so on Debian 12, such a group can match too much. Write `(?>(?:...)*)` in its place."""
    files = list((Path(__file__).parents[1] / folder).rglob("*.py"))
    assert files
    assert [file.name for file in files if POSSESSIVE_GROUP.search(file.read_text(encoding="utf-8"))] == []
