"""Sending stages to other machines."""

import os
import pickle
import sys
import threading
from types import ModuleType
from typing import Any

from ..errors import UsageError
from .stage import Stage

FILE_PREFIX = "photoray_stage_"  # of the modules that `--stage FILE.py:Class` makes
_PICKLING = threading.Lock()


class Portable(tuple[Stage, ...]):
    """Stages that pickle with the code of any that comes from a lone file, since workers cannot import that."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, ([_pack(stage) for stage in self],)


def _pack(stage: Stage) -> bytes:
    import cloudpickle

    lone = _lone_modules(stage)
    with _PICKLING:
        added = [module for module in lone if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(stage)
        except Exception as error:  # whatever an object's own pickling raises
            raise UsageError(
                f"The stage {stage.name} cannot be sent to workers: {error}. Make such objects in its setup method."
            ) from error
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def _lone_modules(stage: Stage) -> list[ModuleType]:
    """Those outside any package that define the stage, and those that a stage's file has imported from beside it."""
    files = {
        module: os.path.dirname(module.__file__)
        for name, module in list(sys.modules.items())
        if "." not in name and name not in sys.stdlib_module_names and _is_lone_file(module) and module.__file__
    }
    own = [module for module in files if any(kind.__module__ == module.__name__ for kind in type(stage).__mro__)]
    folders = {files[module] for module in own if module.__name__.startswith(FILE_PREFIX)}
    return [module for module, folder in files.items() if module in own or folder in folders]


def _is_lone_file(module: object) -> bool:
    return type(module) is ModuleType and "__file__" in vars(module) and "__path__" not in vars(module)


def _unpack(packed: list[bytes]) -> Portable:
    return Portable(map(pickle.loads, packed))
