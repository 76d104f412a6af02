"""Child processes with time and memory caps, so that a hang or a crash costs one file and nothing else."""

import gc
import logging
import os
import resource
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

import loky

from docsluice.agents import faults
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, SetupError, Unavailable, Unreadable, UsageError

T = TypeVar("T")

# A read that takes longer gives up its turn, and goes on beside the next one.
TURN_SECONDS = 0.5
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"), "1")


class Sandbox:
    """Runs calls in two lanes. A future raises `Unreadable` if its call hung, crashed or ran out of memory."""

    def __init__(self, settings: Settings, *, overtaking: bool = False) -> None:
        if settings.legibility != "default":
            _check_profile(settings.legibility)
        self.settings = settings
        self.width: int = settings.jobs or loky.cpu_count()
        self._turns = threading.Semaphore(self.width)
        self._fast = ThreadPoolExecutor(self.width * (2 if overtaking else 1))
        self._slow = ThreadPoolExecutor(self.width)
        # A pool of one process each, because a crash breaks the whole pool that it happens in.
        self._idle: list[loky.ProcessPoolExecutor] = []
        self._pools: set[loky.ProcessPoolExecutor] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        for lane in (self._fast, self._slow):
            lane.shutdown(wait=False, cancel_futures=True)
        for pool in list(self._pools):
            pool.shutdown(kill_workers=pool not in self._idle)

    def submit(self, function: Callable[..., T], *arguments: Any, slow: bool = False) -> Future[T]:
        return (self._slow if slow else self._fast).submit(self._run, function, arguments, slow)

    def _run(self, function: Callable[..., T], arguments: tuple[Any, ...], slow: bool) -> T:
        seconds = self.settings.ocr_seconds if slow else self.settings.read_seconds
        for _ in range(2):  # something outside may have killed the first process
            pool = self._take()
            started = time.monotonic()
            try:
                if slow:
                    call = pool.submit(_capped, function, arguments, seconds)
                else:
                    with self._turns:
                        started = time.monotonic()
                        call = pool.submit(_capped, function, arguments, seconds)
                        wait([call], TURN_SECONDS)
                result: T = call.result()
            except loky.BrokenProcessPool:
                self._discard(pool)
                if time.monotonic() - started >= seconds:
                    raise Unreadable(Reason.TOO_LARGE, f"reading took longer than {seconds:g} s") from None
            except BaseException:
                self._discard(pool)
                raise
            else:
                self._idle.append(pool)
                return result
        raise Unreadable(Reason.CORRUPT, "the reader crashed on this file, or needed more memory than its limit")

    def _take(self) -> loky.ProcessPoolExecutor:
        try:
            return self._idle.pop()
        except IndexError:
            if self._closed:
                raise Unavailable("the readers are shutting down") from None
        setup = (os.getpid(), self.settings.read_memory_mb)
        pool = loky.ProcessPoolExecutor(1, initializer=_prepare, initargs=setup, env=ONE_THREAD)
        self._pools.add(pool)
        try:
            pool.submit(int).result()  # a process that cannot even start is no file's fault
        except (OSError, loky.BrokenProcessPool) as error:
            self._discard(pool)
            raise Unavailable(f"cannot start a reader process ({type(error).__name__})") from None
        return pool

    def _discard(self, pool: loky.ProcessPoolExecutor) -> None:
        self._pools.discard(pool)
        pool.shutdown(wait=False)


def _check_profile(profile: str) -> None:
    """Found in a child, the mistake would be blamed on every file."""
    from docsluice.gates.legibility import parse_profile

    try:
        parse_profile(profile)
    except ValueError as error:
        raise UsageError(f"bad setting: legibility: {error}") from None


def _prepare(parent: int, memory_mb: int) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the parent decides
        signal.signal(stop, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20, memory_mb << 20))
    # What parsers print or warn may quote the document.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())
    ours = logging.getLogger("docsluice")
    ours.addHandler(logging.StreamHandler(os.fdopen(os.dup(2), "w")))
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)
    gc.set_threshold(200_000, 20, 100)  # readers make millions of small objects, and few cycles
    threading.Thread(target=_outlive_nobody, args=(parent,), daemon=True).start()


def _outlive_nobody(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _capped(function: Callable[..., T], arguments: tuple[Any, ...], seconds: float) -> T:
    # With no handler, the alarm ends the process even inside native code.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return function(*arguments)
    except (Unreadable, Unavailable, SetupError):
        raise
    except ImportError as error:  # a broken installation is no file's fault
        raise SetupError(f"a reader cannot be loaded: {error}") from None
    except MemoryError:
        raise Unreadable(Reason.TOO_LARGE, "reading needed more memory than its limit") from None
    except BaseException as error:  # a Rust panic is not an Exception
        name = faults.report(logging.getLogger(__name__), "reading a file", error)
        raise Unreadable(Reason.CORRUPT, f"the reader failed on this file ({name})") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
