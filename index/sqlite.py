"""The embedded store: one SQLite file, with FTS5 for search."""

import sqlite3
import threading
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence, Sized
from contextlib import closing, contextmanager
from functools import lru_cache
from heapq import nlargest
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson

from docsluice.index import words
from docsluice.index.base import FORMAT_VERSION, Index, Milestones
from docsluice.schemas.codec import decode, encode
from docsluice.schemas.events import Build
from docsluice.schemas.records import Batch, BatchKey, Hit, IndexedChunk, Record, chunk_id
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, SetupError, State, Unavailable

WORDS = """CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    text, file_name, content='', tokenize="unicode61 remove_diacritics 2 categories 'L* N* M*'")"""
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    doc_id TEXT PRIMARY KEY, version INTEGER NOT NULL, state TEXT NOT NULL, reason TEXT, project TEXT NOT NULL,
    updated REAL NOT NULL, retry_at REAL, live TEXT, body BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS records_by_state ON records (state, doc_id, project, reason, updated);
CREATE INDEX IF NOT EXISTS records_by_retry ON records (retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS records_by_live ON records (live);
CREATE TABLE IF NOT EXISTS batches (
    build TEXT, first INTEGER, size INTEGER NOT NULL, doc_id TEXT NOT NULL, PRIMARY KEY (build, first)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY, build TEXT NOT NULL, number INTEGER NOT NULL, content TEXT NOT NULL,
    metadata BLOB NOT NULL, embedding BLOB, UNIQUE (build, number));
{WORDS};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
HIT = "chunks.build, chunks.number, chunks.content, chunks.metadata"
CHUNK = f"{HIT}, chunks.embedding"
COMPARED_AT_ONCE, ASKED_AT_ONCE, ROWS_AT_ONCE = 2048, 512, 64


def location(settings: Settings) -> Path:
    return Path(settings.data, f"{settings.name}.sqlite")


class SqliteIndex(Index):
    def __init__(self, settings: Settings, *, create: bool) -> None:
        self.path = location(settings)
        if create:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        elif not self.path.exists():
            raise SetupError(f"no store in {settings.data}: run `docsluice ingest` first, or give --data")
        self._lock, self._embedding_name = threading.RLock(), settings.embedding_name
        with self._translating_errors():
            self._db = self._connect()
            [(version,)] = self._db.execute("PRAGMA user_version")
            if version > FORMAT_VERSION:
                self._db.close()
                raise SetupError(f"{self.path} has format {version}, newer than this release reads: upgrade docsluice")
            if not version:
                self._db.executescript(f"PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; {SCHEMA}")

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
        # With a write-ahead log, a power cut may lose the last commits, but never part of one.
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536")
        return db

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise Unavailable(f"{self.path}: {error}") from error

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._translating_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def _all(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._translating_errors():
            return self._db.execute(sql, values).fetchall()

    def _stream(self, sql: str, *values: object) -> Iterator[Any]:
        """On a connection of its own, so that it sees one moment however long the caller takes."""
        with self._translating_errors(), closing(self._connect()) as db:
            yield from db.execute(sql, values)

    def close(self) -> None:
        self._db.close()

    def _of_records(self, column: str, doc_ids: Iterable[str]) -> Iterator[tuple[str, Any]]:
        rest = iter(doc_ids)
        while some := list(islice(rest, ASKED_AT_ONCE)):
            yield from self._all(f"SELECT doc_id, {column} FROM records WHERE doc_id IN ({_marks(some)})", *some)

    def get(self, doc_ids: Collection[str]) -> dict[str, Record]:
        return {doc_id: decode(body, Record) for doc_id, body in self._of_records("body", doc_ids)}

    def put(self, records: Sequence[Record], *, wait: bool = False) -> set[str]:
        with self._writing() as db:
            versions = dict(self._of_records("version", (record.doc_id for record in records)))
            rows, lost = [], set()
            for record in records:
                if record.version > versions.get(record.doc_id, 0):
                    versions[record.doc_id] = record.version
                    rows.append(_columns(record))
                else:
                    lost.add(record.doc_id)
            _insert(db, "INSERT OR REPLACE INTO records", rows)
        return lost

    def records(
        self, state: State | None = None, project: str | None = None, *, after: str = "", limit: int | None = None
    ) -> Iterator[Record]:
        where, values = _where(state=state, project=project)
        sql = f"SELECT body FROM records WHERE {where} AND doc_id > ? ORDER BY doc_id LIMIT ?"
        return (decode(body, Record) for (body,) in self._stream(sql, *values, after, limit or -1))

    def projects(self) -> list[str]:
        return [project for (project,) in self._all("SELECT DISTINCT project FROM records ORDER BY 1")]

    def tally(self, project: str | None = None) -> dict[tuple[State, Reason | None], int]:
        where, values = _where(project=project)
        rows = self._all(f"SELECT state, reason, count(*) FROM records WHERE {where} GROUP BY 1, 2", *values)
        return {(State(state), Reason(reason) if reason else None): count for state, reason, count in rows}

    def milestones(self) -> Milestones:
        sql = """SELECT (SELECT max(json_extract(CAST(body AS TEXT), '$.published_at')) FROM records),
                 min(json_extract(CAST(body AS TEXT), '$.pending_since')) FROM records WHERE state = 'pending'"""
        [row] = self._stream(sql)
        return Milestones(*row)

    def due(self, now: float, stuck_before: float, limit: int) -> list[str]:
        sql = "SELECT doc_id FROM records WHERE retry_at <= ? OR (state = 'pending' AND updated < ?) LIMIT ?"
        return [doc_id for (doc_id,) in self._all(sql, now, stuck_before, limit)]

    def stage(self, batches: Sequence[Batch]) -> set[str]:
        with self._writing() as db:
            [(last_id,)] = db.execute("SELECT coalesce(max(id), 0) FROM chunks")
            rows, texts = [], []
            for batch in batches:
                doc_id, build, first = batch.key
                entry = (build, first, len(batch.chunks), doc_id)
                if not db.execute("INSERT OR IGNORE INTO batches VALUES (?, ?, ?, ?)", entry).rowcount:
                    continue
                for number, chunk in enumerate(batch.chunks, first):
                    last_id += 1
                    vector = array("f", chunk.embedding).tobytes() if chunk.embedding else None
                    rows.append((last_id, build, number, chunk.content, orjson.dumps(chunk.metadata), vector))
                    texts.append(_searchable(last_id, chunk.content, chunk.metadata))
            _insert(db, "INSERT INTO chunks", rows)
            db.executemany("INSERT INTO words (rowid, text, file_name) VALUES (?, ?, ?)", texts)
        return set()

    def chunks(self, build: Build, numbers: Sequence[int] | None = None) -> list[IndexedChunk]:
        only = "1" if numbers is None else f"number IN ({_marks(numbers)})"
        sql = f"SELECT {CHUNK} FROM chunks WHERE build = ? AND {only} ORDER BY number"
        rows = self._all(sql, build.id, *(numbers or ()))
        return [_chunk(*row) for row in rows]

    def hidden(self) -> Iterator[BatchKey]:
        sql = "SELECT doc_id, build, first FROM batches WHERE NOT EXISTS (SELECT 1 FROM records WHERE live = build)"
        return (BatchKey(*row) for row in self._all(sql))

    def drop(self, keys: Sequence[BatchKey]) -> None:
        sql = """SELECT id, content, metadata FROM batches JOIN chunks USING (build)
                 WHERE build = ? AND first = ? AND number >= first AND number < first + size"""
        with self._writing() as db:
            rows = sorted(row for _, build, first in keys for row in db.execute(sql, (build, first)))
            # FTS5 keeps no copy of the text, so it must be told exactly what it was given.
            db.executemany(
                "INSERT INTO words (words, rowid, text, file_name) VALUES ('delete', ?, ?, ?)",
                (_searchable(row_id, content, orjson.loads(metadata)) for row_id, content, metadata in rows),
            )
            db.executemany("DELETE FROM chunks WHERE id = ?", (row[:1] for row in rows))
            db.executemany("DELETE FROM batches WHERE build = ? AND first = ?", (key[1:] for key in keys))

    def rebuild_search(self) -> None:
        """Fill the search table anew from the chunks, in one commit. Searches use the old one until then."""
        with self._writing() as db:
            db.execute("DROP TABLE IF EXISTS words")
            db.execute(WORDS)
            rows = db.execute("SELECT id, content, metadata FROM chunks ORDER BY id")
            texts = (_searchable(row_id, content, orjson.loads(metadata)) for row_id, content, metadata in rows)
            db.executemany("INSERT INTO words (rowid, text, file_name) VALUES (?, ?, ?)", texts)

    def matching(self, query: str, limit: int, project: str | None) -> list[Hit]:
        quoted = (words.spelt_out(phrase).replace('"', '""').replace("\0", " ") for phrase in words.phrases(query))
        match = " OR ".join(f'"{phrase}"' for phrase in quoted) or '""'
        where, values = _where(project=project)
        sql = f"""SELECT -bm25(words), {HIT} FROM words CROSS JOIN chunks ON chunks.id = words.rowid
                  CROSS JOIN records ON live = build WHERE words MATCH ? AND {where} ORDER BY 1 DESC LIMIT ?"""
        return [Hit(score, _chunk(*row)) for score, *row in self._all(sql, match, *values, limit)]

    def nearest(self, vector: list[float], limit: int, project: str | None) -> list[Hit]:
        import numpy as np

        wanted = np.array(vector, np.float32) / np.float32(np.linalg.norm(vector))
        where, values = _where(project=project)
        sql = f"""SELECT {CHUNK} FROM records CROSS JOIN chunks ON build = live WHERE {where}
                  AND length(embedding) = ? AND json_extract(CAST(metadata AS TEXT), '$.embedding_model') = ?"""
        rows = self._stream(sql, *values, wanted.nbytes, self._embedding_name)
        best: list[tuple[float, Any]] = []
        while page := list(islice(rows, COMPARED_AT_ONCE)):
            vectors = np.frombuffer(b"".join([row[-1] for row in page]), np.float32).reshape(len(page), -1)
            cosines = vectors @ wanted / np.linalg.norm(vectors, axis=1)
            best = nlargest(limit, [*best, *zip(cosines.tolist(), page, strict=True)], key=itemgetter(0))
        return [Hit(cosine, _chunk(*row[:-1])) for cosine, row in best]

    def export(self) -> Iterator[IndexedChunk]:
        rows = self._stream(f"SELECT {CHUNK} FROM records CROSS JOIN chunks ON build = live ORDER BY doc_id, number")
        return (_chunk(*row) for row in rows)


def _where(**wanted: str | None) -> tuple[str, list[str]]:
    given = {column: value for column, value in wanted.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "1", list(given.values())


def _marks(values: Sized) -> str:
    return ",".join("?" * len(values))


def _insert(db: sqlite3.Connection, command: str, rows: Sequence[tuple[object, ...]]) -> None:
    """Many rows a statement: after each one, this thread must win the interpreter back from those that feed readers."""
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        db.execute(f"{command} VALUES {','.join([f'({_marks(some[0])})'] * len(some))}", list(chain(*some)))


def _columns(record: Record) -> tuple[object, ...]:
    status, live = record.status, record.live.id if record.live else None
    standing = status.state.value, status.reason and status.reason.value, record.job.event.project
    return record.doc_id, record.version, *standing, record.updated, record.retry_at, live, encode(record)


_spaced_name = lru_cache(16)(words.spaced)


def _searchable(row_id: int, content: str, metadata: dict[str, Any]) -> tuple[int, str, str]:
    return row_id, words.spaced(content), _spaced_name(metadata["file_name"])


def _chunk(build: str, number: int, content: str, metadata: bytes, vector: bytes | None = None) -> IndexedChunk:
    embedding = array("f", vector).tolist() if vector else None
    return IndexedChunk(chunk_id(build, number), content, orjson.loads(metadata), embedding)
