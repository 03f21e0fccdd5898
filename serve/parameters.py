"""Refusing parameters that a route would ignore. A misspelt `where` must not pass for no filter."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from ..errors import UsageError

_MOST_NAMED, _LONGEST_NAME = 10, 80


async def refuse_ignored_parameters(request: Request) -> None:
    """A dependency of the whole application. It checks the query, and a JSON body that FastAPI reads."""
    route = request.scope["route"]
    declared = dict(_query_parameters(route.dependant))
    names = [name for name, _ in request.query_params.multi_items()]
    refuse_unknown(names, declared)
    refuse_repeated(name for name in names if get_origin(declared[name]) is not list)
    for body in route.dependant.body_params:
        if (fields := _fields_of(body.field_info.annotation)) and (sent := await _json_object(request)):
            refuse_unknown(sent, fields)


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    unknown = [name[:_LONGEST_NAME] for name in dict.fromkeys(given) if name not in known]
    if not unknown:
        return
    if len(unknown) == 1 and (close := difflib.get_close_matches(unknown[0], known, n=1)):
        advice = f"Did you mean `{close[0]}`?"
    else:
        advice = f"Here the route takes {_listed(known) or 'none'}."
    raise UsageError(f"Unknown parameter{'s' if len(unknown) > 1 else ''} {_listed(unknown[:_MOST_NAMED])}. {advice}")


def refuse_repeated(given: Iterable[str]) -> None:
    """Only the last value would count."""
    if repeated := [name for name, count in Counter(given).items() if count > 1]:
        raise UsageError(f"Give {_listed(repeated)} only once.")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _query_parameters(dependant: Dependant) -> Iterator[tuple[str, Any]]:
    """Each one's name and type, with those of the route's dependencies."""
    for parameter in dependant.query_params:
        annotation = parameter.field_info.annotation
        yield from (_fields_of(annotation) or {parameter.alias: annotation}).items()
    for dependency in dependant.dependencies:
        yield from _query_parameters(dependency)


def _fields_of(annotation: Any) -> dict[str, Any]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    return {}


async def _json_object(request: Request) -> dict[str, Any]:
    """Empty for any other body, which the route's own validation then refuses."""
    try:
        sent = await request.json()
    except (ValueError, RecursionError):
        return {}
    return sent if isinstance(sent, dict) else {}
