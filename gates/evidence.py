"""Judges a page by what the file itself says about its text, however plausible that text looks."""

from docsluice.schemas.document import Evidence

MAX_UNMAPPED_SHARE = 0.5


def objection(evidence: Evidence) -> str:
    """Why the page's text can't be what the page shows, or "" if the file gives no cause for doubt."""
    if evidence.unmapped > MAX_UNMAPPED_SHARE * evidence.glyphs:
        return "fonts with no Unicode map"
    return ""
