"""What `docsluice doctor` checks. No check creates or changes a topic, an index or a store."""

from enum import StrEnum

from msgspec import Struct


class Result(StrEnum):
    OK = "ok"
    OFF = "off"  # not in use, so not checked
    WARNING = "warning"
    FAILED = "failed"


class Finding(Struct):
    check: str
    result: Result
    detail: str
    mend: str = ""
