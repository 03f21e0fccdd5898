"""`photoray serve` and `photoray fetch`."""

import os
import shlex
from typing import Annotated

import typer

from .. import defaults
from .options import Cluster, Device, Precision, Stages, option, table_if_any
from .output import note, print_table, say, short
from .questions import Vlm

commands = typer.Typer()


@commands.command()
def serve(
    table: Annotated[
        str | None, option("table", f"The table to browse and search; by default ./{defaults.TABLE}, if it is there.")
    ] = None,
    model: Annotated[
        list[str] | None,
        option("model", "A model from `photoray train`, 'shipped' or 'open', in place of the table's."),
    ] = None,
    vocabulary: Annotated[
        str | None, option("vocabulary", "A YAML file of label sets, or 'shipped', in place of the table's.")
    ] = None,
    stage: Stages = None,
    host: Annotated[str, option("host", "Any but loopback needs PHOTORAY_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, option("port", "The port to listen on.", min=1, max=65535)] = 8000,
    allow: Annotated[
        list[str] | None, option("allow", "A folder or URL below which clients may name photos. May be repeated.")
    ] = None,
    label: Annotated[bool, option("label", "Also load the models of /v1/label.")] = False,
    ask: Annotated[bool, option("ask", "Also load the models of /v1/ask.")] = False,
    vlm: Vlm = None,
    precision: Precision = "auto",
    device: Device = "auto",
    cluster: Cluster = None,
) -> None:
    """Serve the models over HTTP, and with a table its search and gallery."""
    from ..serve import runners
    from ..serve.settings import Settings

    table = table_if_any(table)
    settings = Settings(
        table=table,
        model=tuple(model or ()),
        vocabulary=vocabulary,
        stage=tuple(stage or ()),
        precision=precision,
        device=device,
        label=label,
        ask=ask,
        vlm=vlm,
        allow=tuple(allow or ()),
    )
    what = f"the models and {short(table)}" if table else "the models"
    runners.serve(settings, host, port, cluster, lambda where: note(f"Serving {what} at {where}. Ctrl-C stops."))


@commands.command()
def fetch(
    folder: Annotated[str, typer.Argument(help="Where to put them; about 3 GB.")],
    also: Annotated[
        list[str] | None, option("also", "Another Hugging Face model, such as your detector. May be repeated.")
    ] = None,
) -> None:
    """Gather every weight and tokenizer, for machines with no internet."""
    from ..serve import fetch as fetching

    sizes = fetching.fetch(folder, also or ())
    print_table(["MB", "Model"], [[f"{size / 1e6:,.0f}", name] for name, size in sizes.items()])
    say(f"\nTo use them: export HF_HUB_CACHE={shlex.quote(os.path.abspath(folder))} HF_HUB_OFFLINE=1")
