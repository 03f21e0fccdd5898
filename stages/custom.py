"""Users' own stages, from objects, classes, or the text of `--stage`."""

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ..errors import PhotorayError, UsageError
from .checks import check_declaration
from .portable import FILE_PREFIX
from .stage import Stage
from .step import fingerprint

StageChoice = Stage | type[Stage] | str
StageChoices = StageChoice | Sequence[StageChoice] | None
_BY_NAME = re.compile(r"\s*([^=\s]+)\s*=\s*(classifier|embedding)\s*:\s*(.*\S)\s*", re.IGNORECASE)


def needs_no_code(option: str) -> bool:
    return bool(_BY_NAME.fullmatch(option))


def load_stages(choices: Sequence[StageChoice]) -> list[Stage]:
    stages = [_load(choice) for choice in choices]
    for stage, choice in zip(stages, choices, strict=True):
        check_declaration(stage)
        if isinstance(choice, str):
            stage.option = stage.option or choice
    return stages


def _load(choice: object) -> Stage:
    found = _named(choice) if isinstance(choice, str) else choice
    if isinstance(found, type) and issubclass(found, Stage):
        try:
            return found()
        except Exception as error:
            raise UsageError(f"The stage {found.name} cannot be made: {type(error).__name__}: {error}") from error
    if not isinstance(found, Stage):
        raise UsageError(f"{choice!r} is not a stage. A stage is a subclass of photoray.Stage.")
    return found


def _named(text: str) -> object:
    if found := _BY_NAME.fullmatch(text):
        from .named import Classifier, Embedding

        name, kind, model = found.groups()
        return (Classifier if kind.lower() == "classifier" else Embedding)(name.lower(), model)
    place, _, attribute = text.strip().rpartition(":")
    if not place or not attribute.isidentifier():
        raise UsageError(
            f"--stage takes FILE.py:Class, module:Class, NAME=classifier:MODEL or NAME=embedding:MODEL, not {text!r}."
        )
    try:
        module = _run_file(Path(place).expanduser()) if place.endswith(".py") else _import(place)
    except PhotorayError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise UsageError(f"Cannot load {place}: {type(error).__name__}: {error}") from error
    if not hasattr(module, attribute):
        stages = [name for name, kind in vars(module).items() if isinstance(kind, type) and Stage in kind.__mro__[1:]]
        raise UsageError(f"{place} has no {attribute}. Its stages are: {', '.join(stages) or 'none'}.")
    return getattr(module, attribute)


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    # A name of its own, so that a file called `text.py` or `signal.py` shadows nothing.
    source = path.read_bytes()
    name = f"{FILE_PREFIX}{fingerprint(repr((path.resolve(), source)))}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path.resolve())
        if (folder := str(path.resolve().parent)) not in sys.path:
            sys.path.append(folder)  # for the modules beside it, which come after all that is installed
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import(name: str) -> ModuleType:
    """The working directory counts too, after all that is installed."""
    here = os.getcwd()
    sys.path.append(here)
    try:
        return importlib.import_module(name)
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(here))
