"""File URIs, as upstream systems write them and as people read them."""

import os
import unicodedata
from urllib.parse import unquote


def is_local(uri: str) -> bool:
    return uri.startswith(("file:", "/"))


def local_path(uri: str) -> str:
    """Upstream systems often leave a URI unescaped, so `#` and `?` are part of the name, and so may `%` be."""
    literal = uri.removeprefix("file:").removeprefix("//localhost")
    literal = literal[2:] if literal.startswith("///") else literal
    unescaped = unquote(literal, errors="surrogateescape")
    return (
        literal if unescaped != literal and not os.path.lexists(unescaped) and os.path.lexists(literal) else unescaped
    )


def readable(uri: str) -> str:
    return unicodedata.normalize("NFC", unquote(uri.removeprefix("file://")) if uri.startswith("file:") else uri)


def file_name(uri: str) -> str:
    return readable(uri).rpartition("/")[2]
