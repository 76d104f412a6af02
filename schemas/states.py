"""Where a document can stand, and why."""

from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    PUBLISHED = "published"
    UNREADABLE = "unreadable"
    FALLBACK = "fallback"
    HELD = "held"
    CANCELLED = "cancelled"
    DELETED = "deleted"
    # An event ends so when a newer one outranks it. No document is ever in this state.
    SUPERSEDED = "superseded"


class Reason(StrEnum):
    # unreadable
    ENCRYPTED = "encrypted"
    HEADER_MISMATCH = "header_mismatch"
    GARBLED = "garbled"
    CORRUPT = "corrupt"
    NO_TEXT = "no_text"
    UNSUPPORTED = "unsupported"
    TOO_LARGE = "too_large"
    # fallback
    CHUNK_FAILED = "chunk_failed"
    DEADLINE = "deadline"
    SOURCE_UNAVAILABLE = "source_unavailable"
    # held
    INCOMPLETE = "incomplete"
    NOT_ALLOWED = "not_allowed"
    REVIEW_BLOCKED = "review_blocked"
    REVIEW_UNKNOWN = "review_unknown"
    REPEATED_FAILURE = "repeated_failure"
    REJECTED = "rejected"


class GateResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TOO_SHORT = "too_short_to_judge"
    OFF = "switched_off"
    WAIVED = "waived"


class Unreadable(Exception):
    """A file that someone must replace. `detail` names the cause and never quotes the document."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
