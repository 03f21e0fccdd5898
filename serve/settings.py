"""What to serve, to whom, and within which limits."""

import hashlib
import hmac
import os
import re
from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel, PositiveFloat, PositiveInt, PrivateAttr, ValidationError

from ..cluster.cores import usable_cores
from ..errors import UsageError
from ..models.runtime.runtime import Device, Precision
from ..stages.custom import load_stages
from ..stages.portable import Portable

# What each Ray node needs when it starts. k8s/base/serve.env holds the same.
NODE_ENVIRONMENT = {
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "photoray.serve.proxy.middleware",
    # Uploads pass through Ray's shared memory, and must not reach a disk.
    "RAY_automatic_object_spilling_enabled": "0",
    # Nothing blocks the event loop, so requests need not hop between threads.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    # A quarter less work per request than Ray's actor calls.
    "RAY_SERVE_PROXY_USE_GRPC": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(1 << 30),
    # Has glibc reuse the memory of one upload for the next, which spares a thousand page faults.
    "MALLOC_ARENA_MAX": "2",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
_SHORTEST_TOKEN = 16


class _Options(BaseModel, frozen=True, extra="forbid"):
    @classmethod
    def from_environment(cls, **chosen: object) -> Self:
        """What is not chosen comes from its PHOTORAY_* variable, as on the command line."""
        found = {
            name: text.split() if isinstance(option.default, tuple) else text
            for name, option in cls.model_fields.items()
            if (text := os.environ.get(f"PHOTORAY_{name.upper()}"))
        }
        try:
            return cls.model_validate(found | chosen)
        except ValidationError as error:
            name, reason = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            raise UsageError(f"{name if name in chosen else f'PHOTORAY_{name.upper()}'}: {reason}.") from error


class Settings(_Options, frozen=True):
    """The `args` of a Serve config. Ray logs them, so the tokens are not among them."""

    table: str | None = None
    model: tuple[str, ...] = ()
    vocabulary: str | None = None
    stage: tuple[str, ...] = ()
    precision: Precision = "auto"
    device: Device = "auto"  # only "cuda" asks Ray for GPUs
    label: bool = False
    ask: bool = False
    vlm: str | None = None  # implies `ask`
    allow: tuple[str, ...] = ()
    cores: PositiveInt = 1  # of each model replica
    min_replicas: PositiveInt = 1
    max_replicas: PositiveInt = 1
    max_replicas_per_node: PositiveInt | None = None
    share_cores: bool = False  # one replica of each deployment takes turns on the same cores, as they do on a GPU
    wait_for_table: bool = True  # on Kubernetes the service may start before the first job has made it

    _stages: Portable = PrivateAttr(Portable())

    def model_post_init(self, _: object) -> None:
        """The stages are loaded where the settings are made, and travel with them to replicas that lack their files."""
        self._stages = Portable(load_stages(self.stage))  # pyright: ignore[reportAttributeAccessIssue]

    @property
    def stages(self) -> Portable:
        return self._stages

    def changed(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Limits(_Options, frozen=True):
    """Only variables set these, since nothing else reaches Serve's proxy."""

    max_upload_mb: PositiveInt = 64
    max_megapixels: PositiveInt = 120
    max_bulk: PositiveInt = 1000
    max_queue: PositiveInt = max(64, 4 * usable_cores())
    request_seconds: PositiveFloat = 30

    @property
    def max_bytes(self) -> int:
        return self.max_upload_mb << 20


@dataclass(frozen=True)
class Tokens:
    """Each is the token itself, or `sha256:` and its hash."""

    full: str | None = field(default=None, repr=False)
    scoring: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        full, scoring = _token("PHOTORAY_TOKEN"), _token("PHOTORAY_SCORING_TOKEN")
        if full and scoring and _hashed(full) == _hashed(scoring):
            raise UsageError("PHOTORAY_SCORING_TOKEN must differ from PHOTORAY_TOKEN, or it could browse too.")
        return cls(full, scoring)

    def __bool__(self) -> bool:
        return bool(self.full or self.scoring)

    def is_full(self, given: str) -> bool:
        return _matches(given, self.full)

    def is_scoring(self, given: str) -> bool:
        return _matches(given, self.scoring)

    def hashed_variables(self) -> dict[str, str]:
        """For a runtime environment, which Ray logs and shows in its dashboard."""
        tokens = {"PHOTORAY_TOKEN": self.full, "PHOTORAY_SCORING_TOKEN": self.scoring}
        return {variable: _hashed(token) for variable, token in tokens.items() if token}


def _sha256(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _hashed(token: str) -> str:
    return token if re.fullmatch("sha256:[0-9a-f]{64}", token) else _sha256(token)


def _matches(given: str, token: str | None) -> bool:
    if not given or not token:
        return False
    return hmac.compare_digest(_sha256(given), _hashed(token))


def _token(variable: str) -> str | None:
    if variable not in os.environ:
        return None
    token = os.environ[variable].strip()
    if len(token) < _SHORTEST_TOKEN or not token.isascii():
        raise UsageError(f"{variable} must be {_SHORTEST_TOKEN} or more ASCII characters. Try `openssl rand -hex 32`.")
    return token
