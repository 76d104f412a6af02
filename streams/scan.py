"""Finding the files under the paths that a person names."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from docsluice.schemas.states import SetupError, UsageError


def files(paths: Iterable[str]) -> list[Path]:
    found: dict[Path, None] = {}
    for path in (Path(os.path.abspath(path)) for path in paths):
        if not path.exists():
            raise UsageError(f"no such file or folder: {path}")
        found |= dict.fromkeys(_walk(path) if path.is_dir() else [path])
    return list(found)


def doc_id(path: Path) -> str:
    """macOS decomposes Hangul in file names. Either spelling is the same document."""
    return Path(unicodedata.normalize("NFC", str(path))).as_uri()


def _walk(root: Path) -> Iterator[Path]:
    def unlistable(error: OSError) -> None:
        raise SetupError(f"cannot list {error.filename}: {error.strerror}")

    real_root = root.resolve()
    for folder, subfolders, names in os.walk(root, onerror=unlistable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            if not path.is_symlink() or Path(os.path.realpath(path)).is_relative_to(real_root):
                yield path
