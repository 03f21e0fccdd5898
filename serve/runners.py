"""`photoray serve`: choosing between this process and Ray Serve."""

from collections.abc import Callable

from ..archive.storage import canonical
from ..catalog.table.table import Table
from ..cluster.session import LOCAL, NONE, chosen_cluster
from ..errors import UsageError
from ..models.runtime.machine import usable_gpus
from ..stages.stored_models import MODEL_NAMES, SHIPPED
from .access import is_loopback
from .addresses import url_of
from .settings import Settings, Tokens
from .uris import AllowedUris


def choose_cluster(option: str | None, gpus: int) -> str:
    """One process drives one GPU, so several need Ray."""
    return chosen_cluster(option) or (LOCAL if gpus > 1 else NONE)


def serve(settings: Settings, host: str, port: int, cluster: str | None, announce: Callable[[str], None]) -> None:
    """Serves until Ctrl-C or SIGTERM, and then lets the running requests finish.

    `announce` is told where the server is, once it can answer.
    """
    if not Tokens.from_environment() and not is_loopback(host):
        raise UsageError(f"To serve on {host}, set PHOTORAY_TOKEN or PHOTORAY_SCORING_TOKEN to a secret.")
    if settings.table:
        Table(settings.table).require()  # a wrong table is reported before any model loads
    settings = _with_absolute_paths(settings)
    cluster = choose_cluster(cluster, usable_gpus(settings.device))
    where = url_of(host, port) if cluster in (NONE, LOCAL) else f"{url_of(host, port)} on the cluster's head"
    if cluster == NONE:
        from .in_process import serve_in_process

        serve_in_process(settings, host, port, lambda: announce(where))
    else:
        from .on_ray import serve_on_ray

        serve_on_ray(settings, host, port, cluster, lambda: announce(where))


def _with_absolute_paths(settings: Settings) -> Settings:
    """A cluster's replicas have another working directory."""
    return settings.changed(
        table=settings.table and canonical(settings.table),
        model=tuple(model if model in MODEL_NAMES else canonical(model) for model in settings.model),
        vocabulary=settings.vocabulary if settings.vocabulary in (None, SHIPPED) else canonical(settings.vocabulary),
        allow=tuple(AllowedUris(settings.allow).prefixes),
    )
