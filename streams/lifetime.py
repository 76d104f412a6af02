"""How a worker's process ends: when it is told to, or to begin again after a fault."""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
BEFORE_THE_END: list[Callable[[], object]] = []  # `atexit` runs neither on a restart nor on a worker's exit
_received: list[int] = []


def listen_for_stop() -> None:
    """Not through the event loop, which stands still during a restart."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: _received.append(received))


def told_to_stop() -> bool:
    return bool(_received)


def wind_up() -> None:
    for step in BEFORE_THE_END:
        with suppress(OSError):  # a full disk must not keep the worker from ending
            step()


def restart(why: str) -> NoReturn:
    """Begin again in the same process, with nothing more committed, so that no supervisor is needed."""
    log.critical("restarting: %s", why)
    time.sleep(1)
    wind_up()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    if told_to_stop():
        os._exit(0)
    os.execv(sys.executable, sys.orig_argv)
