"""Plug-in readers that hang or run out of memory and, run as a script, a docsluice whose publisher is broken."""

import time


def hang(data, options):
    time.sleep(10_000)


def exhaust_memory(data, options):
    hoard = []
    while True:
        hoard.append(bytearray(100 << 20))


if __name__ == "__main__":
    from docsluice.agents import publish
    from docsluice.cli import main
    from docsluice.schemas.records import BatchKey

    settle = publish.settle

    def delete_then_insert(index, record, *rest):
        if record.live:
            index.drop([BatchKey(record.doc_id, record.live.id, 1)])
        return settle(index, record, *rest)

    publish.settle = delete_then_insert
    raise SystemExit(main())
