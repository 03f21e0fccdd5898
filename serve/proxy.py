"""What runs inside Ray Serve's HTTP proxy. It takes in any body at any rate, so the guards must stand here too."""

import logging

from ray.serve.exceptions import RequestCancelledError
from starlette.middleware import Middleware

from .access import Access
from .limiter import Limiter
from .monitoring import MonitoringPages, Recorder
from .settings import Limits, Tokens


def middleware() -> list[Middleware]:
    """Innermost first."""
    logging.getLogger("asyncio").addFilter(_is_no_cancellation)
    return [
        Middleware(Limiter, Limits.from_environment()),
        Middleware(MonitoringPages),
        Middleware(Access, Tokens.from_environment()),
        Middleware(Recorder),
    ]


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Serve leaves a traceback for each request that times out before a replica takes it, as a probe does at start."""
    return not (record.exc_info and isinstance(record.exc_info[1], RequestCancelledError))
