"""The decoder process: pickled requests on stdin, pickled answers on stdout, until stdin closes."""

import os
import pickle
import resource
import signal
import sys

from PIL import Image

from ...errors import PhotoError
from .decode import decode

MEMORY_LIMIT = 6 << 30


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # codecs that print must not corrupt the answers
    Image.MAX_IMAGE_PIXELS = None  # photoray has its own limit
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    while True:
        try:
            data, views, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # The kernel ends a hung decode, even inside C code and after the parent has died.
        signal.alarm(seconds)
        try:
            answer = decode(data, views)
        except PhotoError as error:
            answer = error
        signal.alarm(0)
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


if __name__ == "__main__":
    main()
