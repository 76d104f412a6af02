"""Settings come from flags, DOCSLUICE_* variables or docsluice.toml, in that order."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from docsluice.schemas.document import ReadOptions
from docsluice.schemas.states import Step, UsageError

CONFIG_FILE = "docsluice.toml"


def about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


def _words(text: str) -> set[str]:
    return set(text.lower().replace(",", " ").split())


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, about("Prefix of the topics; the read alias", pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$")] = (
        "docsluice"
    )
    data: Annotated[str, about("Folder of the embedded store, and of a worker's table")] = ".docsluice"
    allow: Annotated[str, about("Comma-separated folders and URI prefixes that a worker may read")] = ""

    chunk_size: Annotated[int, about("Most characters in a chunk", ge=200, le=30_000)] = 2000
    dumps: Annotated[Literal["all", "sample"], about("Index all rows of a data dump, or the first 20")] = "all"
    hidden: Annotated[Literal["skip", "read"], about("What hidden sheets, slides and text get")] = "skip"
    legibility: Annotated[str, about("Profile of the legibility gate")] = "default"
    ocr: Annotated[Literal["auto", "off"], about("Use Tesseract, if installed, on scanned and garbled pages")] = "auto"
    ocr_languages: Annotated[
        str, about("Tesseract languages, such as kor+eng; empty chooses among those installed")
    ] = ""

    jobs: Annotated[int, about("Files read at once; 0 is one per core", ge=0)] = 0
    read_seconds: Annotated[float, about("Time limit for reading one file", gt=0)] = 600
    ocr_seconds: Annotated[float, about("Time limit for one file in the slow lane, where OCR runs", gt=0)] = 7200
    read_memory_mb: Annotated[int, about("Memory limit of a reader process (Linux)", ge=256)] = 4096
    slow_lane_mb: Annotated[float, about("Files larger than this go through the slow lane", gt=0)] = 8
    deadline_seconds: Annotated[float, about("Wait for a missing chunk, once the stages have caught up", gt=0)] = 120
    retry_seconds: Annotated[float, about("Wait before the first retry; the second waits four times that", ge=0)] = 30
    sweep_seconds: Annotated[float, about("How often replaced chunks are removed and retries sent", gt=0)] = 3

    kafka: Annotated[str, about("Comma-separated host:port of brokers")] = ""
    kafka_tls: Annotated[bool | None, about("Use TLS; on by default once a user or certificate is set")] = None
    kafka_ca: Annotated[str, about("PEM file of authorities to trust in place of the system's")] = ""
    kafka_cert: Annotated[str, about("PEM file of the client certificate")] = ""
    kafka_key: Annotated[str, about("PEM file of the client certificate's key")] = ""
    kafka_sasl: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], about("SASL mechanism")] = "SCRAM-SHA-512"
    kafka_user: Annotated[str, about("SASL user")] = ""
    kafka_password: Annotated[str, about("SASL password")] = ""
    partitions: Annotated[int, about("Partitions of each topic that a worker creates", ge=1)] = 6
    session_seconds: Annotated[float, about("Silence after which a worker's partitions move on", ge=6, le=80)] = 20

    opensearch: Annotated[str, about("URL of OpenSearch")] = ""
    opensearch_user: Annotated[str, about("User for basic authentication")] = ""
    opensearch_password: Annotated[str, about("Password for basic authentication")] = ""
    opensearch_ca: Annotated[str, about("PEM file of authorities to trust in place of the system's")] = ""
    opensearch_verify: Annotated[bool, about("Verify the server's certificate")] = True
    shards: Annotated[int, about("Primary shards of a new index", ge=1)] = 1

    model_url: Annotated[str, about("Base URL of an OpenAI-compatible endpoint, ending in /v1")] = ""
    model_name: Annotated[str, about("The model that the steps ask")] = ""
    model_steps: Annotated[str, about("Any of refine,card,review")] = ""
    model_api_key: Annotated[str, about("Key for the endpoint")] = ""
    model_concurrency: Annotated[int, about("Most calls in flight, in one process", ge=1, le=256)] = 8
    model_seconds: Annotated[float, about("Time limit for one call", gt=0)] = 120
    model_patience_seconds: Annotated[float, about("How long `ingest` waits for an endpoint that is down", ge=0)] = 30
    model_max_tokens: Annotated[int, about("Most tokens in a reply; 0 leaves it to the endpoint", ge=0)] = 0
    model_json: Annotated[Literal["schema", "object", "off"], about("How the endpoint is told to write JSON")] = (
        "schema"
    )
    review_prompt: Annotated[str, about("The policy that review applies; empty looks for secrets and ID numbers")] = ""
    embedding_name: Annotated[str, about("The embedding model; setting it switches embeddings on")] = ""
    embedding_url: Annotated[str, about("Base URL for embeddings, where it is not model_url")] = ""
    embedding_api_key: Annotated[str, about("Key for embedding_url")] = ""

    include: Annotated[str, about("Comma-separated patterns of files to take, in place of the document types")] = ""
    exclude: Annotated[str, about("Comma-separated patterns of files and folders to leave out")] = ""
    settle_seconds: Annotated[
        float, about("Quiet time for a file that was seen to change; others wait a quarter", ge=0)
    ] = 2
    s3_endpoint: Annotated[str, about("URL of an S3-compatible server; credentials come from AWS_* variables")] = ""
    webhook_url: Annotated[str, about("Slack-compatible webhook that gets each run's summary")] = ""
    language: Annotated[Literal["en", "ko"], about("Language of the request list")] = "en"

    console_host: Annotated[str, about("Address of the console; any but loopback needs a token")] = "127.0.0.1"
    console_port: Annotated[int, about("Port of the console", ge=0)] = 8642
    console_names: Annotated[str, about("Comma-separated host names that the console answers to; needs a token")] = ""
    console_token: Annotated[str, about("Secret that the console asks for")] = ""

    metrics_file: Annotated[str, about("Where an embedded run writes metrics for the textfile collector")] = ""
    metrics_port: Annotated[int, about("Port of a worker's /metrics, /healthz and /readyz; 0 is none", ge=0)] = 0
    metrics_host: Annotated[str, about("Address that the metrics port listens on")] = "127.0.0.1"

    def __post_init__(self) -> None:
        named = _words(self.model_steps)
        if unknown := named - {Step.REFINE, Step.CARD, Step.REVIEW}:
            raise ValueError(f"`model_steps` takes refine, card and review, not {', '.join(sorted(unknown))}")
        if named and not (self.model_url and self.model_name):
            raise ValueError("`model_steps` needs `model_url` and `model_name`")
        if self.embedding_name and not (self.embedding_url or self.model_url):
            raise ValueError("`embedding_name` needs `model_url` or `embedding_url`")
        for name in ("model_url", "embedding_url"):
            if not re.fullmatch(r"(https?://[^\s/@?#]+(/[^\s?#]*)?)?", getattr(self, name)):
                raise ValueError(f"`{name}` must look like http://host:8000/v1, with no user, password or query")

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**{option.name: getattr(self, option.name) for option in fields(ReadOptions)})

    @property
    def steps(self) -> tuple[Step, ...]:
        """The model steps that are switched on, in the order in which they run."""
        named = _words(self.model_steps) | ({Step.EMBEDDING} if self.embedding_name else set())
        return tuple(step for step in Step if step in named)

    @property
    def uses_models(self) -> bool:
        return bool(self.steps)

    @property
    def allowed(self) -> list[str]:
        return [entry.strip() for entry in self.allow.split(",") if entry.strip()]


def load(flags: Mapping[str, object] | None = None) -> Settings:
    path = Path(os.environ.get("DOCSLUICE_CONFIG", CONFIG_FILE))
    variables = {name: os.environ.get(f"DOCSLUICE_{name.upper()}") for name in Settings.__struct_fields__}
    try:
        wanted = path.exists() or "DOCSLUICE_CONFIG" in os.environ
        written = tomllib.loads(path.read_text(encoding="utf-8-sig")) if wanted else {}
        given = written | {name: value for name, value in variables.items() if value} | dict(flags or {})
        return msgspec.convert(given, Settings, strict=False)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None
    except msgspec.ValidationError as error:
        raise UsageError(f"bad setting: {error}".replace("`$.", "`")) from None
