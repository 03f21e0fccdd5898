"""Recipes: which network to train, and how."""

from dataclasses import dataclass, replace
from pathlib import Path

import yaml
from pydantic import BaseModel, Field, ValidationError

from ...archive.sheets import read_text
from ...archive.storage import canonical
from ...errors import UsageError
from ...models.cards import Design
from ..loop.fit import Schedule

_RECIPES = Path(__file__).with_name("recipes.yaml")


class Recipe(BaseModel, frozen=True, extra="forbid"):
    design: Design
    backbone: str
    side: int = Field(ge=64, le=1024)
    schedule: Schedule
    most_per_bin: int | None = Field(None, gt=0)  # None trains on the natural distribution
    pretrained: bool = True


@dataclass(frozen=True)
class Changes:
    """The user's departures from a recipe."""

    backbone: str | None = None
    from_scratch: bool = False
    epochs: int | None = None

    def schedule(self, schedule: Schedule) -> Schedule:
        return replace(schedule, epochs=self.epochs or schedule.epochs)

    def recipe(self, recipe: Recipe) -> Recipe:
        return recipe.model_copy(
            update={
                "backbone": self.backbone or recipe.backbone,
                "pretrained": recipe.pretrained and not self.from_scratch,
                "schedule": self.schedule(recipe.schedule),
            }
        )


def named_recipes() -> dict[str, dict[str, object]]:
    return yaml.safe_load(_RECIPES.read_text())


def load_recipe(name: str) -> Recipe:
    named = named_recipes()
    if name not in named and not name.lower().endswith((".yaml", ".yml")):
        raise UsageError(f"There is no recipe {name!r}. Give a YAML file, or one of {', '.join(named)}.")
    try:
        return Recipe.model_validate(named.get(name) or yaml.safe_load(read_text(canonical(name))))
    except yaml.YAMLError as error:
        raise UsageError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{name}, at {'.'.join(map(str, first['loc'])) or 'the top'}: {first['msg']}.") from error
