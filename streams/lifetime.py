"""How a worker's process ends: when it is told to, or to begin again after a fault."""

import logging
import os
import signal
import sys
import time
from typing import NoReturn

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_received: list[int] = []


def listen_for_stop() -> None:
    """Not through the event loop, which stands still during a restart."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: _received.append(received))


def told_to_stop() -> bool:
    return bool(_received)


def restart(why: str) -> NoReturn:
    """Begin again in the same process, with nothing more committed, so that no supervisor is needed."""
    log.critical("restarting: %s", why)
    time.sleep(1)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    if told_to_stop():
        os._exit(0)
    os.execv(sys.executable, sys.orig_argv)
