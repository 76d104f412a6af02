"""Runs in a peer's environment: extract.py PEER WARM_UP_FILE... -- FILE...

Prints the position and CPU seconds of each file that gave text. Imports and warming up are not counted.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable

Extract = Callable[[str], str]


def with_xberg() -> Extract:
    import xberg

    config, loop = xberg.ExtractionConfig(use_cache=False, disable_ocr=True), asyncio.new_event_loop()
    return lambda path: loop.run_until_complete(xberg.extract(xberg.ExtractInput(uri=path), config)).results[0].content


def with_anydoc() -> Extract:
    import anydoc

    return lambda path: anydoc.to_markdown(path, ocr="reject")


def with_unstructured() -> Extract:
    from unstructured.partition.auto import partition

    return lambda path: "\n".join(element.text for element in partition(path, strategy="fast"))


def with_markitdown() -> Extract:
    from markitdown import MarkItDown

    converter = MarkItDown(enable_plugins=False)
    return lambda path: converter.convert_local(path).markdown


def refuse_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("a peer tried to use the network", file=sys.stderr, flush=True)
        os._exit(1)


def gives_text(extract: Extract, path: str) -> bool:
    try:
        return bool(extract(path).strip())
    except Exception:
        return False


def main() -> None:
    peer, *paths = sys.argv[1:]
    divide = paths.index("--")
    sys.addaudithook(refuse_network)
    peers = {
        "xberg": with_xberg,
        "anydoc": with_anydoc,
        "Unstructured": with_unstructured,
        "MarkItDown": with_markitdown,
    }
    extract = peers[peer]()
    for path in paths[:divide]:
        gives_text(extract, path)
    for position, path in enumerate(paths[divide + 1 :]):
        started = time.process_time()
        if gives_text(extract, path):
            print("\ntimed", position, time.process_time() - started)


if __name__ == "__main__":
    main()
