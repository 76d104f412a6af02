"""The program that a sandbox process runs: it answers one call at a time, under its caps."""

import gc
import logging
import os
import pickle
import resource
import signal
import sys
import threading
import warnings
from typing import Any, NoReturn

from docsluice.agents import faults
from docsluice.schemas.states import Reason, SetupError, Unavailable, Unreadable

log = logging.getLogger("docsluice.agents.sandbox")


def serve(socket: int, memory_mb: int) -> NoReturn:
    _prepare(memory_mb)
    with open(socket, "rb") as calls, open(socket, "wb", closefd=False) as replies:
        pickle.dump(None, replies)
        while True:
            replies.flush()
            gc.collect(0)
            pickle.dump(_capped(pickle.load(calls)), replies)


def _prepare(memory_mb: int) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # a service manager signals every process; the parent decides
        signal.signal(stop, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20, memory_mb << 20))
    # What parsers print or warn may quote the document.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())
    logging.getLogger("docsluice").addHandler(logging.StreamHandler(os.fdopen(os.dup(2), "w")))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    gc.disable()  # readers make millions of small objects and few cycles, so it runs between files
    threading.Thread(target=_outlive_nobody, daemon=True).start()


def _outlive_nobody() -> None:
    os.read(0, 1)  # the parent writes nothing here, and holds it open until it ends or restarts
    os._exit(1)


def _capped(call: bytes) -> tuple[Any, Exception | None]:
    """The call's result, or its error."""
    try:
        function, arguments, seconds = pickle.loads(call)
        # With no handler, the alarm ends the process even inside native code.
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return function(*arguments), None
    except (Unreadable, Unavailable, SetupError) as error:
        return None, error
    except (ImportError, MemoryError) as error:
        if isinstance(error, ImportError) and _has_room_for_a_library():  # a broken installation is no file's fault
            return None, SetupError(f"a reader cannot be loaded: {error}")
        return None, Unreadable(Reason.TOO_LARGE, "reading needed more memory than its limit")
    except BaseException as error:  # a Rust panic is not an Exception
        name = faults.report(log, "reading a file", error)
        return None, Unreadable(Reason.CORRUPT, f"the reader failed on this file ({name})")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _has_room_for_a_library() -> bool:
    try:
        return bool(bytes(64 << 20))
    except MemoryError:
        return False


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]))
