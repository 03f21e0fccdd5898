"""Self-contained HTML files, from templates in which every value stays text."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ...archive.storage import canonical, store_for
from ...errors import UsageError
from ..photos.thumbnails import data_url


def check_page_name(out: str) -> None:
    """Called before the work, so that a slip of the name neither wastes it nor overwrites a photo or a sheet."""
    if not out.lower().endswith((".html", ".htm")):
        raise UsageError(f"The name {out} must end in .html.")


def write_page(template: Path, out: str, **values: object) -> None:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"data_url": data_url, "count": "{:,}".format}
    store_for(out).write(canonical(out), environment.from_string(template.read_text("utf-8")).render(values).encode())
