"""`--config FILE`: any command's options from TOML. The command line and the environment win over the file."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..errors import UsageError
from .options import option

Place = tuple[str, ...]  # a command's words, such as ("train", "vqa")
_FILE = "photoray.config"


class ConfigurableGroup(TyperGroup):
    """Gives itself, and every command below it, the option."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        config = _config_option()
        for command in (self, *(command for _, command in _commands(self))):
            command.params.append(config)


def _config_option() -> Any:
    """Typer makes options only from a function's signature."""
    carrier = typer.Typer(add_completion=False)
    declared = option("config", "A TOML file of options.", callback=_apply, is_eager=True, expose_value=False)

    @carrier.command()
    def carry(config: Annotated[str | None, declared] = None) -> None: ...

    return typer.main.get_command(carrier).params[0]


def _commands(group: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from _commands(command, (*place, name))
        else:
            yield (*place, name), command


def _apply(context: typer.Context, file: str | None) -> None:
    file = context.meta[_FILE] = file or context.meta.get(_FILE)
    if not file or isinstance(context.command, TyperGroup):
        return
    commands = dict(_commands(context.find_root().command))
    here = tuple(context.command_path.split()[len(context.find_root().command_path.split()) :])
    parameters, context.default_map = _parameters(context.command), {}
    # A command's own table wins over the keys above it.
    for place, key, value in sorted(_settings(_read(file)), key=lambda setting: len(setting[0])):
        _check_known(file, place, key, commands)
        if here[: len(place)] == place and key in parameters:
            context.default_map[parameters[key].name] = _as_typed(file, key, value, parameters[key])


def _read(file: str) -> dict[str, Any]:
    import tomllib

    from ..archive.sheets import read_text
    from ..archive.storage import canonical

    try:
        return tomllib.loads(read_text(canonical(file)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f'{file} is not valid TOML: {error}. A setting looks like table = "photos.lance".') from error


def _settings(table: Mapping[str, Any], place: Place = ()) -> Iterator[tuple[Place, str, Any]]:
    for name, value in table.items():
        key = name.lower().replace("_", "-").removeprefix("--")
        if isinstance(value, dict):
            yield from _settings(value, (*place, key))
        else:
            yield place, key, value


def _parameters(command: Any) -> dict[str, Any]:
    """Options and arguments, by their keys in a file."""
    return {max(p.opts, key=len).lstrip("-").lower().replace("_", "-"): p for p in command.params if p.expose_value}


def _check_known(file: str, place: Place, key: str, commands: Mapping[Place, Any]) -> None:
    """Also where the key is meant for another command, so that a slip shows the first time that the file is used."""
    from difflib import get_close_matches

    concerned = [command for words, command in commands.items() if words[: len(place)] == place]
    if not concerned:
        raise UsageError(f"{file} has a table [{'.'.join(place)}], but there is no such command.")
    known = {name for command in concerned for name in _parameters(command)}
    if key not in known:
        owner = f"`photoray {' '.join(place)}`" if place else "any command"
        hint = "".join(f" Did you mean '{name}'?" for name in get_close_matches(key, known, n=1))
        raise UsageError(f"{file} sets '{key}', which is not an option of {owner}.{hint}")


def _as_typed(file: str, key: str, value: Any, parameter: Any) -> str | list[str]:
    """As text, so that it is checked just as on the command line."""
    takes_many = parameter.multiple or parameter.nargs == -1
    if isinstance(value, list) and not takes_many:
        raise UsageError(f"{file} gives '{key}' a list, but it takes one value.")
    values = [str(one) for one in (value if isinstance(value, list) else [value])]
    return values if takes_many else values[0]
