"""Which files and folders a scan takes."""

import unicodedata
from collections.abc import Callable

from docsluice import readers
from docsluice.gates.header import EXTENSIONS
from docsluice.schemas.states import UsageError

JUNK_PREFIXES = (".", "~$")
JUNK = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "lost+found", "system volume information"}
    | {"$recycle.bin", "#recycle", "@recycle", "#snapshot", "~snapshot", "@eadir"}
)
# No reader takes these, but they are documents, so they belong on the request list.
ENCRYPTED = {"pfile", "ptxt", "ppdf"}
UNSUPPORTED = {"odp", "pages", "numbers", "xps", "oxps", "wpd", "wps", "cell", "show", "gul", "epub"}
DOCUMENTS = EXTENSIONS | ENCRYPTED | UNSUPPORTED


def is_junk(name: str) -> bool:
    return name.startswith(JUNK_PREFIXES) or name.lower() in JUNK


def extension(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


class Patterns:
    """Patterns are written as in .gitignore, and match paths below the root in any letter case."""

    def __init__(self, include: str = "", exclude: str = "") -> None:
        self._included, self._excluded = _matcher(include), _matcher(exclude)

    def enters(self, folder: str) -> bool:
        return not (self._excluded and self._excluded(folder))

    def why_not(self, folder: str, name: str) -> str | None:
        """What a file that is left out is counted as. `folder` is empty or ends in a slash."""
        if self._excluded and self._excluded(folder + name):
            return "excluded"
        if self._included:
            return None if self._included(folder + name) else "not included"
        kind = extension(name)
        if kind in DOCUMENTS or kind in readers.plugin_extensions():
            return None
        return f".{kind}" if kind.isalnum() and len(kind) <= 10 else "of no known type"


def _matcher(patterns: str) -> Callable[[str], bool] | None:
    if not (lines := [_folded(line.strip()) for line in patterns.split(",") if line.strip()]):
        return None
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise UsageError(f"bad setting: include or exclude: {error}") from None
    return lambda path: spec.match_file(_folded(path))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
