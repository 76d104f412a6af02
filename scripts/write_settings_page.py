"""Rewrites the table in docs/settings.md from the settings' own descriptions."""

from pathlib import Path
from typing import Literal, get_args, get_origin

from docsluice.schemas.settings import Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
HEADER = "| Setting | Default | Meaning |\n| --- | --- | --- |\n"


def row(name: str, annotation: object) -> str:
    kind, meta = get_args(annotation)
    choices = ": " + ", ".join(f"`{choice}`" for choice in get_args(kind)) if get_origin(kind) is Literal else ""
    default = getattr(Settings(), name)
    shown = "" if default in ("", None) else f"`{str(default).lower() if isinstance(default, bool) else default}`"
    return f"| `{name}` | {shown} | {meta.description}{choices} |\n"


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(HEADER)[0]
    rows = "".join(row(*setting) for setting in Settings.__annotations__.items())
    PAGE.write_text(introduction + HEADER + rows, encoding="utf-8")
