"""Documents for the model steps, and following them to their last verdict."""

import json

from docsluice.schemas.codec import convert, encode
from docsluice.schemas.events import FileArrived
from docsluice.streams.pipeline import open_pipeline
from tests import pdf_files
from tests.servers import wait_for

PARTS = ["bolt", "washer", "bracket", "spring", "hinge"]


def table_pdf(marker, rows=30):
    """A ruled table whose every row holds the marker."""
    body = [[str(100 + n), f"{PARTS[n % 5]} {marker}", str(7 * n + 1)] for n in range(rows)]
    return pdf_files.pdf(pdf_files.table([["Code", "Part", "Stock"], *body], y=60, width=150))


def unruled_pdf(rows=24):
    body = [f"{PARTS[n % 5]} {100 + n} {7 * n + 1} {n}.50" for n in range(rows)]
    texts = [*pdf_files.PROSE[:2], "Part Code Stock Price", *body, *pdf_files.PROSE[2:]]
    return pdf_files.pdf(pdf_files.lines(texts))


def run(deployment, files):
    """Send the files, wait out retries and refinements, and return each one's verdicts in order."""
    deployment.start()
    events = [
        convert({"uri": deployment.write(name, content), "doc_id": name}, FileArrived)
        for name, content in files.items()
    ]
    with open_pipeline(deployment.settings, wait=True) as pipeline:
        verdicts = [json.loads(encode(verdict)) for verdict in pipeline.submit(events)]
    if deployment.on_kafka:
        with deployment.index() as index:

            def at_rest():
                records = index.get(files).values()
                return all(record.finished and record.retry_at is None for record in records) and records

            last = {(record.doc_id, *record.job.rank) for record in wait_for(at_rest, 180, "every retry")}

        def announced():
            found = {(each["doc_id"], *each["rank"]): each for each in deployment.verdicts()}
            return last <= found.keys() and found.values()

        verdicts = wait_for(announced, 60, "the last verdicts")
    verdicts = sorted(verdicts, key=lambda verdict: verdict["rank"])
    return {name: [verdict for verdict in verdicts if verdict["doc_id"] == name] for name in files}


def standings(verdicts):
    return [verdict["reason"] or verdict["state"] for verdict in verdicts]


def exported(deployment):
    found = {}
    with deployment.index() as index:
        for chunk in index.export():
            found.setdefault(chunk.metadata["doc_id"], []).append(chunk)
    return found
