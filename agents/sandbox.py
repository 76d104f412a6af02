"""Child processes with time and memory caps, so that a hang or a crash costs one file and nothing else."""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, Self, TypeVar

from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, Unavailable, Unreadable, UsageError

T = TypeVar("T")

# A read that takes longer gives up its turn, and goes on beside the next one.
TURN_SECONDS = 0.5
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"), "1")
# Or glibc would hand back the memory of each page of a PDF, and fault it in again for the next.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(32 << 20), "MALLOC_MMAP_THRESHOLD_": str(8 << 20)}


class _Child:
    """Not a pool, because a crash breaks a whole pool. Not `multiprocessing`, which runs the user's script again."""

    def __init__(self, memory_mb: int) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(None)  # whatever default the program has set
        theirs.settimeout(None)
        self._replies = self._socket.makefile("rb")
        for end in (self._socket, self._replies):  # not in `stop`, as another thread may still be reading
            weakref.finalize(self, end.close).atexit = False
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__name__}_child", str(theirs.fileno()), str(memory_mb)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the parent, also while a child is still starting
                env=KEEP_MEMORY | os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
        try:
            self.receive()
        except BaseException:
            self.stop()
            raise

    def send(self, call: object) -> None:
        self._socket.sendall(pickle.dumps(pickle.dumps(call)))  # the child takes all of it before it imports anything

    def wait(self, seconds: float) -> None:
        waiting = select.poll()
        waiting.register(self._socket, select.POLLIN)
        waiting.poll(seconds * 1000)

    def receive(self) -> Any:
        try:
            return pickle.load(self._replies)
        except pickle.UnpicklingError:  # it died in the middle of its reply
            raise EOFError from None

    def stop(self) -> None:
        with self.process:
            self.process.kill()


class Sandbox:
    """Runs calls in two lanes. A future raises `Unreadable` if its call hung, crashed or ran out of memory."""

    def __init__(self, settings: Settings, *, overtaking: bool = False) -> None:
        if settings.legibility != "default":
            _check_profile(settings.legibility)
        self.settings = settings
        self.width = settings.jobs or _cores()
        self._turns = threading.Semaphore(self.width) if overtaking else None
        self._fast = ThreadPoolExecutor(self.width * (2 if overtaking else 1))
        self._slow = ThreadPoolExecutor(self.width)
        self._idle: list[_Child] = []
        self._children: set[_Child] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        for lane in (self._fast, self._slow):
            lane.shutdown(wait=False, cancel_futures=True)
        for child in list(self._children):
            self._discard(child)

    def submit(self, function: Callable[..., T], *arguments: Any, slow: bool = False) -> Future[T]:
        """`function` must stand at the top level of a module."""
        return (self._slow if slow else self._fast).submit(self._run, function, arguments, slow)

    def _run(self, function: Callable[..., T], arguments: tuple[Any, ...], slow: bool) -> T:
        seconds = self.settings.ocr_seconds if slow else self.settings.read_seconds
        turns = None if slow else self._turns
        result: T
        for take in (self._reuse, self._start):  # something outside may have killed the first process
            try:
                with turns or nullcontext():
                    child = take()
                    child.send((function, arguments, seconds))
                    if turns:
                        child.wait(TURN_SECONDS)
                result, error = child.receive()
            except (EOFError, OSError):
                self._discard(child)
                if self._closed:
                    raise Unavailable("the readers are shutting down") from None
                if child.process.returncode == -signal.SIGALRM:
                    raise Unreadable(Reason.TOO_LARGE, f"reading took longer than {seconds:g} s") from None
                continue
            if error:
                self._discard(child)
                raise error
            self._idle.append(child)
            return result
        raise Unreadable(Reason.CORRUPT, "the reader crashed on this file, or needed more memory than its limit")

    def _reuse(self) -> _Child:
        try:
            return self._idle.pop()
        except IndexError:
            return self._start()

    def _start(self) -> _Child:
        try:
            child = _Child(self.settings.read_memory_mb)
        except (EOFError, OSError) as error:  # a process that cannot even start is no file's fault
            raise Unavailable(f"cannot start a reader process ({type(error).__name__})") from None
        self._children.add(child)
        if self._closed:
            self._discard(child)
        return child

    def _discard(self, child: _Child) -> None:
        self._children.discard(child)
        child.stop()


def _cores() -> int:
    from loky import cpu_count  # it knows a container's quota, which `os` does not

    return int(cpu_count())


def _check_profile(profile: str) -> None:
    """Found in a child, the mistake would be blamed on every file."""
    from docsluice.gates.legibility import parse_profile

    try:
        parse_profile(profile)
    except ValueError as error:
        raise UsageError(f"bad setting: legibility: {error}") from None
