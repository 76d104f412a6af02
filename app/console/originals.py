"""A document's own file: to download, and to read as an approval would."""

import hashlib
import threading
from concurrent.futures import Future

from msgspec.structs import replace

from docsluice.agents import decisions, intake, left_out, sources
from docsluice.agents.sandbox import Sandbox
from docsluice.schemas import uris
from docsluice.schemas.reading import Findings, Reading
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, State, Unreadable

PREVIEWS_KEPT = 8


def original(record: Record, settings: Settings, *, as_judged: bool = False) -> bytes:
    """Raises `NotFetched` or `Unreadable`.

    With no allowed folders, only the very bytes that were judged are given: a link may have taken the file's place.
    """
    if record.status.state is State.DELETED:
        raise sources.NotFetched(Reason.NOT_ALLOWED, "the document was deleted")
    confined = bool(settings.allowed or settings.kafka)
    data = sources.fetch(record.job.event.uri, settings.allowed if confined else ["/", "s3://"], settings=settings)
    if (as_judged or not confined) and hashlib.sha256(data).hexdigest() != record.content_hash:
        raise sources.NotFetched(Reason.SOURCE_UNAVAILABLE, "the file has changed since it was read: scan it again")
    return data


class Previews:
    """A held build keeps nothing staged, so its text is read again. The last few readings are kept for paging."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._sandbox = Sandbox(replace(settings, jobs=1))
        self._readings: dict[tuple[str, int], Future[Reading]] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        self._sandbox.close()

    def reading(self, record: Record, reason: Reason, seconds: float) -> Reading | None:
        """With that reason waived. None if it is not ready within that time: ask again."""
        key = record.doc_id, record.version
        with self._lock:
            call = self._readings.pop(key, None)
            self._readings[key] = call = call or self._sandbox.submit(_read, record, reason, self.settings, slow=True)
            if len(self._readings) > PREVIEWS_KEPT:
                self._readings.pop(next(iter(self._readings))).cancel()
        try:
            reading = call.result(seconds)
        except TimeoutError:
            return None
        except Unreadable as refusal:
            reading = Reading(Findings(), reason=refusal.reason, detail=refusal.detail)
        except BaseException:
            self._forget(key)
            raise
        if reading.reason:
            self._forget(key)
        return reading

    def _forget(self, key: tuple[str, int]) -> None:
        """The cause of a failure may be mended by the next look."""
        with self._lock:
            self._readings.pop(key, None)

    def reads_alike(self, record: Record) -> bool:
        return record.setup == intake.setup(self.settings)


def _read(record: Record, reason: Reason, settings: Settings) -> Reading:
    from docsluice.agents.examine import examine  # parsers stay out of the parent process

    try:
        data = original(record, settings, as_judged=True)
    except sources.NotFetched as problem:
        return Reading(Findings(), reason=problem.reason, detail=problem.detail)
    waiver = decisions.widened(record, reason)
    reading = examine(data, uris.file_name(record.job.event.uri), settings.read_options, waived=waiver.reasons)
    if waiver.setup == intake.setup(settings):
        reading.chunks = left_out.without(reading.chunks, waiver.left_out, reading.findings)
    return reading
