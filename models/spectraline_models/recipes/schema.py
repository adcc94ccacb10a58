"""What a recipe file may say, and where recipes are found."""

import os
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, Field, model_validator

from spectraline_models.recipes.methods import Role, check_parameters, make
from spectraline_schemas.errors import InputError
from spectraline_schemas.settings import Settings, read_settings

FOLDER = Path(__file__).parent
MAX_METHODS = 32


class Choice(Settings):
    """A method and its settings: `{ method = "savitzky-golay", window = 15 }`, or just `"snv"`."""

    model_config = ConfigDict(extra="allow")
    role: ClassVar[Role]

    method: str

    @model_validator(mode="before")
    @classmethod
    def _check(cls, given: Any) -> Any:
        table = {"method": given} if isinstance(given, str) else given
        if not isinstance(table, dict) or not isinstance(table.get("method"), str):
            return table
        settings = {key: value for key, value in table.items() if key != "method"}
        name = table["method"].strip().lower().replace("_", "-")
        return {"method": name} | check_parameters(cls.role, name, settings)

    def make(self, classify: bool, **supplied: Any) -> Any:
        """The unfitted estimator. It is given those of `supplied` that it takes."""
        return make(self.role, self.method, classify, supplied | (self.model_extra or {}))

    def __str__(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in (self.model_extra or {}).items())
        return f"{self.method}({settings})" if settings else self.method


class Pretreatment(Choice):
    role = "pretreatment"


class Selector(Choice):
    role = "selector"


class Learner(Choice):
    role = "learner"


class Tuner(Choice):
    role = "tuner"


class Recipe(Settings):
    """The methods of a calibration, in the order in which they are applied."""

    name: str = ""
    """The file's name, unless it gives another."""
    description: str = ""
    range: tuple[float, float] | None = None
    """The part of the axis to use, unless `--range` gives another."""
    split: str | None = None
    """How to hold out test rows, unless `--split` says."""
    test_size: float = Field(default=0.25, gt=0, lt=1)
    classify_grades: bool = False
    """Given grade rules, learn the grades as classes instead of predicting the number."""
    pretreatments: list[Pretreatment] = Field(default=[], max_length=MAX_METHODS)
    try_pretreatments: list[list[Pretreatment]] = Field(default=[], max_length=MAX_METHODS)
    """Sequences of which one follows `pretreatments`: that with the best cross-validated PLS."""
    selectors: list[Selector] = Field(default=[], max_length=MAX_METHODS)
    """Band selectors and features."""
    learner: Learner
    tuner: Tuner | None = None
    """A search for the learner's settings. Its estimator wraps the learner's."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must be [lowest, highest]")
        return self


def recipe_names() -> list[str]:
    """The recipes that ship."""
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_recipe(name: str | os.PathLike[str]) -> Recipe:
    """A recipe that ships, by its name, or else a recipe file."""
    shipped = isinstance(name, str) and name.lower() in recipe_names()
    path = FOLDER / f"{str(name).lower()}.toml" if shipped else Path(name)
    if not path.is_file():
        raise InputError(
            f"There is no recipe {str(name)!r}. Name a TOML file, or one of: "
            f"{', '.join(recipe_names())}."
        )
    recipe = read_settings(path, Recipe)
    return recipe.model_copy(update={"name": recipe.name or path.stem})
