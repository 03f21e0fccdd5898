"""The first text search of a process, with photoray's token lookup and with the `tokenizers` library's own loading.

python benchmarks/tokenizer.py TABLE
"""

import functools
import subprocess
import sys
import time

RUNS = 3


def first_search(table: str, tokenizer: str) -> float:
    from tokenizers import Tokenizer

    from photoray import search
    from photoray.models.encoder import text, tokens
    from photoray.models.encoder.checkpoint import checkpoint_folder

    @functools.cache
    def whole_tokenizer() -> Tokenizer:
        return Tokenizer.from_file(str(checkpoint_folder(with_text=True) / "tokenizer.json"))

    if tokenizer == "library":
        text.tokenize = lambda text: [*whole_tokenizer().encode(text).ids, *[0] * tokens.LENGTH][: tokens.LENGTH]
    start = time.perf_counter()
    search("a cat on a sofa", table)
    return time.perf_counter() - start


def main(table: str) -> None:
    for tokenizer in ("lookup", "library"):
        command = [sys.executable, "-P", __file__, table, tokenizer]
        seconds = min(float(subprocess.check_output(command)) for _ in range(RUNS))
        print(f"{tokenizer}: {seconds:.2f} s, after imports")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(first_search(*sys.argv[1:]))
    else:
        main(sys.argv[1])
