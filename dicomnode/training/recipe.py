"""A model folder's recipe.toml: how each of its networks is trained."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from dicomnode.errors import DicomnodeError


class Plan(BaseModel):
    """One network's schedule: a short warm-up, a steady rate, then a straight fall to zero."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    decay_share: float = Field(0.4, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0)
    checkpoint_steps: PositiveInt = 250
    seed: int = 0


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["panoramic", "occlusal"]
    validation_share: float = Field(0.07, ge=0, lt=1)
    """Training images that are held back for tuning and never trained on."""
    networks: dict[str, Plan]

    def fine_tuning(self) -> "Recipe":
        """For trained weights, which a full run at the full rate would mostly forget."""
        return self._changed(lambda plan: {"steps": plan.steps // 4 + 1, "learning_rate": plan.learning_rate / 4})

    def with_steps(self, steps: int) -> "Recipe":
        return self._changed(lambda _: {"steps": steps})

    def _changed(self, change: Callable[[Plan], dict[str, float]]) -> "Recipe":
        plans = {name: plan.model_copy(update=change(plan)) for name, plan in self.networks.items()}
        return self.model_copy(update={"networks": plans})


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, ValidationError) as error:
        raise DicomnodeError(f"Cannot read the recipe {path}: {error}") from error
