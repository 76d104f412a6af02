"""Writes the JSON Schemas of the public events: `python -m docsluice.schemas.json_schemas schemas`."""

import sys
from pathlib import Path

import msgspec
import orjson

from docsluice.schemas.events import DeadLetter, FileArrived, Verdict

PUBLIC = {"file-arrived": FileArrived, "verdict": Verdict, "dead-letter": DeadLetter}


def rendered() -> dict[str, bytes]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return {
        f"{topic}.v1.json": orjson.dumps(dialect | msgspec.json.schema(event), option=options)
        for topic, event in PUBLIC.items()
    }


if __name__ == "__main__":
    for name, content in rendered().items():
        Path(sys.argv[1], name).write_bytes(content)
