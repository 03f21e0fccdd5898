"""The `photoray` command."""

import contextlib
import gc
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

from ..errors import PhotorayError, UsageError
from . import evaluation, explaining, finding, labelling, maintenance, questions, reading, scoring, serving, training
from .config_file import ConfigurableGroup
from .output import note, show_own_logs_only

app = typer.Typer(
    cls=ConfigurableGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (scoring, maintenance, labelling, reading, finding, explaining, questions, training, evaluation, serving):
    app.add_typer(module.commands)

_LIBRARY_SETTINGS = {
    "LANCE_LOG": "critical,off",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "TORCH_CPP_LOG_LEVEL": "ERROR",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it prints a stack for an ordinary SIGTERM
    "RAY_ENABLE_AUTO_CONNECT": "0",  # a straggling thread would start a cluster of Ray's own design
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"photoray {version('photoray')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Score and label photo archives, on a laptop or a Ray cluster. Start with `photoray score FOLDER`."""


def _run() -> int:
    try:
        app(prog_name="photoray")
    except (PhotorayError, OSError) as error:
        note(f"Error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except SystemExit as request:
        status = request.code if isinstance(request.code, int) else 1
        status += 128 * (status == signal.SIGTERM)  # Ray's handler exits with the bare number
        if status > 128:
            note("Stopped. Finished work is saved.")
        return status
    return 0


def main() -> None:
    for name, value in _LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    warnings.simplefilter("ignore")
    show_own_logs_only()
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    status = _run()
    with contextlib.suppress(BrokenPipeError):
        sys.stdout.flush()
    if previews := sys.modules.get("photoray.catalog.table.previews"):  # only if a table was opened
        previews.remove_previews()
    # Everything is committed and closed. A normal exit would still wait for threads stuck in a slow read.
    os._exit(status)
