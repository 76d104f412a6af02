import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.index import words


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("a1 .é가힣제㈜ｱあ漢กា𠀀😀\ud7a4\u33ff\0")))
def test_each_unspaced_letter_becomes_a_word_and_nothing_else_changes(text):
    """A store deletes a chunk's words by making them again, so they must never change."""
    expected = re.sub(f"[{words.UNSPACED}]", r" \g<0> ", unicodedata.normalize("NFKC", text))
    assert words.spaced(text).split() == expected.split()
