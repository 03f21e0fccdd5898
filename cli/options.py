"""Options that several commands share."""

import os
from typing import Annotated, Any, Literal

import typer

from .. import defaults


def option(name: str, help: str, **more: Any) -> Any:
    """`--name`, which can also be set as PHOTORAY_NAME."""
    return typer.Option(f"--{name}", envvar=f"PHOTORAY_{name.upper().replace('-', '_')}", help=help, **more)


def table_if_any(location: str | None) -> str | None:
    """For commands that also work without one."""
    return defaults.TABLE if location is None and os.path.isdir(defaults.TABLE) else location


TableOption = Annotated[str, option("table", "The Lance table, a folder or an s3:// URL.")]
Models = Annotated[
    list[str] | None, option("model", "A model from `photoray train`, 'shipped' or 'open'. The table remembers it.")
]
Vocabulary = Annotated[
    str | None, option("vocabulary", "A YAML file of label sets, or 'shipped'. The table remembers it.")
]
Stages = Annotated[
    list[str] | None,
    option("stage", "A stage of your own: FILE.py:Class, module:Class, NAME=classifier:MODEL or NAME=embedding:MODEL."),
]
Precision = Annotated[Literal["auto", "full"], option("precision", "'full' is fp32 with a full decode.")]
Device = Annotated[Literal["auto", "cpu", "cuda", "mps"], option("device", "Where the models run.")]
Cluster = Annotated[
    str | None, option("cluster", "A Ray cluster's HOST:PORT or 'auto'; 'local' starts one; 'none' uses no Ray.")
]
Where = Annotated[str | None, option("where", "A SQL condition, such as \"aesthetic > 6 AND subject = 'animal'\".")]
AsJson = Annotated[bool, option("json", "Print JSON.")]
DryRun = Annotated[bool, option("dry-run", "Say what would be done and why, and change nothing.")]
