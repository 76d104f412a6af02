"""Reading a file the way intake does, and seeing its blocks at a glance."""

from pathlib import Path

import pytest

from docsluice import readers
from docsluice.gates.header import identify
from docsluice.schemas.document import Grid, Heading, ReadOptions
from docsluice.schemas.states import Unreadable

# Written for these tests, and saved in each format by LibreOffice or python-pptx.
SAMPLES = Path(__file__).parent / "samples"


def read(data, name, **options):
    data = data.encode() if isinstance(data, str) else data
    return readers.read(data, identify(data, name), ReadOptions(**options))


def refusal(data, name):
    with pytest.raises(Unreadable) as raised:
        read(data, name)
    return raised.value


def outline(*parts):
    """A heading as in Markdown, a paragraph as its text, a grid as its rows and merges."""
    return [_plain(block) for part in parts for block in part.blocks]


def _plain(block):
    if isinstance(block, Grid):
        return block.rows, block.merges
    return f"{'#' * block.level} {block.text}" if isinstance(block, Heading) else block.text
