"""Decoding in child processes, so that a file which crashes or hangs its codec costs only its own row."""

import contextlib
import fcntl
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import weakref
from collections.abc import Sequence

from ... import defaults
from ...errors import PhotoError
from .photo import Photo, View

_CHILD_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # glibc then keeps one photo's memory for the next, which spares thousands of page faults on each.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class _Decoder:
    """A child process, started on first use and again after it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: object) -> Photo | PhotoError | int:
        """The child's answer, or its exit status if it died."""
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _CHILD_SETTINGS,
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
            # Large pipes spare many context switches, but the kernel rations them.
            with contextlib.suppress(OSError):
                if sys.platform == "linux" and self._process.stdin:
                    fcntl.fcntl(self._process.stdin, fcntl.F_SETPIPE_SZ, 1 << 20)
        process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._process = None
            with contextlib.suppress(OSError):
                process.communicate()
            return process.wait()

    def kill(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()


def _kill_all(decoders: list[_Decoder]) -> None:
    for decoder in decoders:
        decoder.kill()


class DecoderPool:
    """Up to `size` decodes at once, called from any thread."""

    def __init__(self, size: int) -> None:
        self._seconds = math.ceil(defaults.seconds("DECODE", 120))
        decoders = [_Decoder() for _ in range(size)]
        self._idle: queue.LifoQueue[_Decoder] = queue.LifoQueue()
        for decoder in decoders:
            self._idle.put(decoder)
        self._finalizer = weakref.finalize(self, _kill_all, decoders)

    def close(self) -> None:
        self._finalizer()

    def decode(self, data: bytes, views: Sequence[View]) -> Photo:
        answer = self._ask(data, views)
        if isinstance(answer, int) and answer != -signal.SIGALRM:
            answer = self._ask(data, views)  # the first death may not have been this photo's doing
        if isinstance(answer, Photo):
            return answer
        if isinstance(answer, PhotoError):
            raise answer
        if answer == -signal.SIGALRM:
            raise PhotoError(f"the decoder hung on it for {self._seconds} s")
        if answer == -signal.SIGKILL:
            raise PhotoError("the decoder was killed, probably for lack of memory", transient=True)
        if answer < 0:
            raise PhotoError(f"the decoder crashed on it ({signal.Signals(-answer).name})")
        raise PhotoError(f"the decoder exited with status {answer}; check the installation", transient=True)

    def _ask(self, data: bytes, views: Sequence[View]) -> Photo | PhotoError | int:
        decoder = self._idle.get()
        try:
            return decoder.ask((data, views, self._seconds)) if self._finalizer.alive else -signal.SIGKILL
        finally:
            self._idle.put(decoder)
