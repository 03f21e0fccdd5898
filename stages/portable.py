"""Sending stages to other machines."""

import pickle
import sys
import threading
from typing import Any

from ..errors import UsageError
from .stage import Stage

_PICKLING = threading.Lock()


class Portable(tuple[Stage, ...]):
    """Stages that pickle with the code of any that comes from a lone file, since workers cannot import that."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, ([_pack(stage) for stage in self],)


def _pack(stage: Stage) -> bytes:
    import cloudpickle

    modules = {sys.modules.get(kind.__module__) for kind in type(stage).__mro__[:-1]}
    lone = [module for module in modules if module and not module.__package__ and hasattr(module, "__file__")]
    lone = [module for module in lone if module.__name__ not in sys.stdlib_module_names]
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


def _unpack(packed: list[bytes]) -> Portable:
    return Portable(map(pickle.loads, packed))
