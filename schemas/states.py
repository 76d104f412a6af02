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
    ENCRYPTED = "encrypted"
    HEADER_MISMATCH = "header_mismatch"
    GARBLED = "garbled"
    CORRUPT = "corrupt"
    NO_TEXT = "no_text"
    UNSUPPORTED = "unsupported"
    TOO_LARGE = "too_large"
    CHUNK_FAILED = "chunk_failed"
    DEADLINE = "deadline"
    SOURCE_UNAVAILABLE = "source_unavailable"
    INTERRUPTED = "interrupted"  # by the pipeline itself: retried at once, and not counted as a failure
    INCOMPLETE = "incomplete"
    NOT_ALLOWED = "not_allowed"
    REVIEW_BLOCKED = "review_blocked"
    REVIEW_UNKNOWN = "review_unknown"
    REPEATED_FAILURE = "repeated_failure"
    REJECTED = "rejected"


# Every way in which an event can end.
REASONS: dict[State, tuple[Reason, ...]] = {
    State.PUBLISHED: (),
    State.UNREADABLE: (
        Reason.ENCRYPTED,
        Reason.HEADER_MISMATCH,
        Reason.GARBLED,
        Reason.CORRUPT,
        Reason.NO_TEXT,
        Reason.UNSUPPORTED,
        Reason.TOO_LARGE,
    ),
    State.FALLBACK: (Reason.CHUNK_FAILED, Reason.DEADLINE, Reason.SOURCE_UNAVAILABLE, Reason.INTERRUPTED),
    State.HELD: (
        Reason.INCOMPLETE,
        Reason.NOT_ALLOWED,
        Reason.REVIEW_BLOCKED,
        Reason.REVIEW_UNKNOWN,
        Reason.REPEATED_FAILURE,
        Reason.REJECTED,
    ),
    State.CANCELLED: (),
    State.DELETED: (),
    State.SUPERSEDED: (),
}
STATE_OF = {reason: state for state, reasons in REASONS.items() for reason in reasons}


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


class Step(StrEnum):
    """What a model may be asked to do, in the order in which it is done."""

    REFINE = "refine"
    CARD = "card"
    REVIEW = "review"
    EMBEDDING = "embedding"


class Failure(StrEnum):
    """Why one chunk did not succeed."""

    REVIEW_BLOCKED = "review_blocked"
    BROKEN_TEXT = "broken_text"  # its card says so
    REVIEW_UNKNOWN = "review_unknown"
    REFINE_FAILED = "refine_failed"
    CARD_FAILED = "card_failed"
    EMBEDDING_FAILED = "embedding_failed"
    SETTINGS_DIFFER = "settings_differ"  # enrich has other model settings than intake had
    ABANDONED = "abandoned"  # its build was cancelled, outranked or already finished
    INDEX_REJECTED = "index_rejected"
    ERROR = "error"
    MISSING = "missing"  # no result came before the deadline


class Unavailable(Exception):
    """A service is down or busy. That is no document's fault: the work waits and is tried again."""


class SetupError(Exception):
    """Settings or stored data that the user must mend. The message says how."""


class UsageError(SetupError):
    """A command or a setting was given wrongly."""
