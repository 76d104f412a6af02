"""The plain consumer that docsluice is compared with: consumer.py KAFKA OPENSEARCH NAME CHUNK_SIZE.

It takes events from the topic NAME, extracts and chunks with xberg, bulk-indexes into the index NAME, and commits.
After each poll it prints a line of JSON that says what it has indexed.
"""

import asyncio
import sys
import time
from urllib.parse import unquote

import orjson
import xberg
from aiokafka import AIOKafkaConsumer
from opensearchpy import OpenSearch

BULK_BYTES = 5 << 20
EVENTS_AT_ONCE = 256


async def main(kafka: str, opensearch: str, name: str, chunk_size: str) -> None:
    chunking = xberg.ChunkingConfig(max_characters=int(chunk_size), overlap=0)
    config = xberg.ExtractionConfig(use_cache=False, disable_ocr=True, chunking=chunking)
    client, body = OpenSearch(opensearch, timeout=300), bytearray()

    def flush() -> None:
        if body and client.bulk(body=bytes(body), index=name, filter_path="errors")["errors"]:
            raise SystemExit("OpenSearch refused a chunk")
        body.clear()

    async def add(uri: str, doc_id: str) -> int:
        try:
            path = unquote(uri.removeprefix("file://"))
            chunks = (await xberg.extract(xberg.ExtractInput(uri=path), config)).results[0].chunks or []
        except Exception:
            return 0
        for number, chunk in enumerate(chunks):
            action = {"index": {"_id": f"{doc_id[-400:]}-{number}"}}
            source = {"content": chunk.content, "metadata": {"doc_id": doc_id, "uri": uri, "chunk": number}}
            body.extend(b"%b\n%b\n" % (orjson.dumps(action), orjson.dumps(source)))
            if len(body) > BULK_BYTES:
                flush()
        return len(chunks)

    options = {"group_id": name, "auto_offset_reset": "earliest", "enable_auto_commit": False}
    async with AIOKafkaConsumer(name, bootstrap_servers=kafka, session_timeout_ms=120_000, **options) as consumer:
        while True:
            batches = await consumer.getmany(timeout_ms=200, max_records=EVENTS_AT_ONCE)
            counts = [await add(**orjson.loads(event.value)) for batch in batches.values() for event in batch]
            if counts:
                flush()
                await consumer.commit()
            progress = {"events": len(counts), "chunks": sum(counts), "partitions": len(consumer.assignment())}
            print(orjson.dumps(progress | {"time": time.time()}).decode(), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
