"""One HTTP exchange with an OpenAI-compatible endpoint, and whose fault it is when that fails."""

import time
from collections.abc import Sequence
from typing import Annotated

import orjson
import urllib3
from msgspec import Meta, Struct
from urllib3 import exceptions as http

from docsluice.agents.models.prompts import PROBE, Json, Prompt
from docsluice.gates.replies import Malformed, parse, unwrap
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Unavailable

MAX_REPLY_BYTES = 16 * 2**20
MAX_DIMENSIONS = 4096
CONNECT_SECONDS = 10
LONGEST_PAUSE = 3600
BUSY = (429, 503)
FINISHED = ("stop", "eos", "eos_token")
ADVICE = {401: "check the key", 403: "check the key", 404: "check the URL and the model's name"}


class TimedOut(Exception):
    """The endpoint is up, but did not finish this call in time."""


class Rejected(Exception):
    """The endpoint takes other calls, but not this one."""


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


class _Vector(Struct):
    index: int
    embedding: list[float]


class _Vectors(Struct):
    data: list[_Vector]


class Endpoint:
    """Its methods raise `Unavailable` if the fault is the endpoint's, else `TimedOut`, `Rejected` or `Malformed`.

    No message quotes a reply: an error's body often repeats the request.
    """

    def __init__(self, settings: Settings, url: str, key: str) -> None:
        self.settings, self.url = settings, url.rstrip("/")
        self.resume_at = 0.0  # by time.monotonic. One Retry-After holds back every call of this process.
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key.strip()}"} if key else {})
        # With no retries it follows no redirect, so text goes only where the settings say.
        self._pool = urllib3.PoolManager(headers=headers, retries=False, maxsize=settings.model_concurrency)

    def chat(self, prompt: Prompt, data: Json, *, again: bool = False) -> str:
        # At temperature 0, a second try would only repeat the first.
        body = self._conversation(prompt, data) | ({} if again else {"temperature": 0})
        choice = parse(self._call("chat/completions", body, self._conversation(PROBE, {})), _Completion).choices[0]
        if choice.finish_reason not in FINISHED:
            raise Malformed("cut off")
        return unwrap(choice.message.content or "")

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        body = {"model": self.settings.embedding_name, "input": texts, "encoding_format": "float"}
        found = parse(self._call("embeddings", body, body | {"input": ["ok"]}), _Vectors).data
        found.sort(key=lambda vector: vector.index)
        if [vector.index for vector in found] != list(range(len(texts))):
            raise Malformed("not one vector for each text")
        if len(lengths := {len(vector.embedding) for vector in found}) > 1 or not 0 < max(lengths) <= MAX_DIMENSIONS:
            raise Malformed(f"vectors must have one length, from 1 to {MAX_DIMENSIONS}")
        if not all(1e-15 < max(map(abs, vector.embedding)) < 1e15 for vector in found):
            raise Malformed("a vector is zero or out of range")
        # The indexes keep single precision, so further digits would only swell events.
        return [[float(f"{value:.7g}") for value in vector.embedding] for vector in found]

    def _conversation(self, prompt: Prompt, data: Json) -> Json:
        messages = [
            {"role": "system", "content": prompt.instruction},
            {"role": "user", "content": orjson.dumps(data).decode()},
        ]
        body: Json = {"model": self.settings.model_name, "messages": messages}
        if self.settings.model_max_tokens:
            body["max_tokens"] = self.settings.model_max_tokens
        match self.settings.model_json:
            case "schema":
                schema = {"name": prompt.name, "schema": prompt.schema, "strict": True}
                return body | {"response_format": {"type": "json_schema", "json_schema": schema}}
            case "object":
                return body | {"response_format": {"type": "json_object"}}
            case "off":
                return body

    def _call(self, path: str, body: Json, probe: Json) -> bytes:
        """A failure is the document's only if the endpoint then answers a call that holds no document."""
        try:
            return self._exchange(path, body, self.settings.model_seconds)
        except Rejected:
            try:
                self._exchange(path, probe, self.settings.model_seconds)
            except (Rejected, TimedOut) as fault:
                raise Unavailable(f"the model at {self.url} fails every call: {fault}") from None
            raise
        except TimedOut:
            try:
                self._exchange("models", None, CONNECT_SECONDS)  # a probe of the model would queue behind slow calls
            except TimedOut:
                raise Unavailable(f"the model at {self.url} does not answer") from None
            except Rejected:
                pass  # any answer is a sign of life
            raise

    def _exchange(self, path: str, body: Json | None, seconds: float) -> bytes:
        deadline, received = time.monotonic() + seconds, bytearray()
        try:
            response = self._pool.request(
                "POST" if body else "GET",
                f"{self.url}/{path}",
                body=orjson.dumps(body) if body else None,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=seconds),
                preload_content=False,
            )
            with response:
                self._check_status(response)
                while piece := response.read1(2**16):
                    received += piece
                    if time.monotonic() > deadline:
                        raise http.TimeoutError
                    if len(received) > MAX_REPLY_BYTES:
                        raise Malformed(f"larger than {MAX_REPLY_BYTES // 2**20} MiB")
        except (http.ConnectTimeoutError, http.SSLError, http.LocationValueError) as error:  # refusals are among these
            raise Unavailable(f"cannot reach the model at {self.url} ({type(error).__name__})") from None
        except http.TimeoutError:
            raise TimedOut(f"no reply in {seconds:g} s") from None
        except http.HTTPError:
            raise Rejected("the connection broke") from None
        return bytes(received)

    def _check_status(self, response: urllib3.BaseHTTPResponse) -> None:
        if response.status in BUSY:
            try:
                pause = min(urllib3.Retry().get_retry_after(response) or 0, LONGEST_PAUSE)
            except http.InvalidHeader:
                pause = 0
            self.resume_at = max(self.resume_at, time.monotonic() + pause)
            raise Unavailable(f"the model at {self.url} is busy (status {response.status})")
        if response.status != 200:
            advice = ADVICE.get(response.status, "see the endpoint's log")
            raise Rejected(f"status {response.status}; {advice}")
