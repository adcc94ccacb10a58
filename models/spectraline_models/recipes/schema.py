"""What a recipe file may say, and where recipes are found."""

import os
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from spectraline_models.recipes.methods import Role, check_parameters, make, parameters_of
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_TEXT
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
        settings = {key: value for key, value in table.items() if key not in cls.model_fields}
        name = table["method"].strip().lower().replace("_", "-")
        return table | {"method": name} | check_parameters(cls.role, name, settings)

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

    repeats: int | None = Field(default=None, ge=2, le=1000)
    """Run the selector this many times, and keep the bands that it chose most often."""

    @model_validator(mode="after")
    def _check_repeats(self) -> Self:
        if self.repeats and "max_components" not in parameters_of(self.role, self.method):
            raise ValueError(f"{self.method} selects no bands, so it takes no repeats")
        return self

    def make(self, classify: bool, **supplied: Any) -> Any:
        selector = super().make(classify, **supplied)
        if not self.repeats:
            return selector
        from spectraline_models.select.stability import MostFrequentBands

        shared = {key: supplied[key] for key in ("random_state", "n_jobs") if key in supplied}
        return MostFrequentBands(selector, self.repeats, **shared)


class Learner(Choice):
    role = "learner"


class Tuner(Choice):
    role = "tuner"


class Variation(Settings):
    """Parts that replace a recipe's own. A new learner comes without the old one's tuner."""

    pretreatments: list[Pretreatment] | None = Field(default=None, max_length=MAX_METHODS)
    selectors: list[Selector] | None = Field(default=None, max_length=MAX_METHODS)
    learner: Learner | None = None
    tuner: Tuner | None = None

    def apply(self, recipe: Recipe) -> Recipe:
        parts = {key: getattr(self, key) for key in Variation.model_fields}
        changes = {key: part for key, part in parts.items() if part is not None}
        if self.pretreatments is not None:
            changes["try_pretreatments"] = []
        if self.learner:
            changes["tuner"] = self.tuner
        return recipe.model_copy(update=changes)


class TablePlan(Variation):
    """A table that `compare` makes. Its own parts apply to every row."""

    title: str = Field(min_length=1, max_length=MAX_TEXT)
    show: Literal["models", "classes", "samples", "modes", "entropies"] = "models"
    rows: dict[str, Variation] = Field(default={}, max_length=MAX_METHODS)
    """The alternatives, by name. Without any, the table is about the recipe itself."""

    def recipes(self, recipe: Recipe) -> dict[str, Recipe]:
        rows = self.rows or {recipe.name: Variation()}
        return {name: row.apply(self.apply(recipe)) for name, row in rows.items()}


class ComparisonPlan(Settings):
    """What `compare` does with a recipe. `train` ignores it."""

    split: str | None = None
    """How to hold out test rows, unless `--split` says. Without one, it cross-validates."""
    test_size: float = Field(default=0.25, gt=0, lt=1)
    folds: int = Field(default=5, ge=2, le=1000)
    tables: list[TablePlan] = Field(default=[], max_length=MAX_METHODS)


class Recipe(Settings):
    """The methods of a calibration, in the order in which they are applied."""

    name: str = ""
    """The file's name, unless it gives another."""
    description: str = ""
    range: tuple[float, float] | None = None
    """The part of the axis to use, unless `--range` gives another."""
    study_range_nm: tuple[float, float] | None = None
    """As `range`, but only for data that spans most of it. Other data keeps all its bands."""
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
    """A search for the learner's C and γ."""
    compare: ComparisonPlan = Field(default_factory=ComparisonPlan, exclude=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(ends and ends[0] >= ends[1] for ends in (self.range, self.study_range_nm)):
            raise ValueError("range must be [lowest, highest]")
        rows = (row for table in self.compare.tables for row in table.recipes(self).values())
        recipes: list[Recipe] = [self, *rows]
        for recipe in recipes:
            if recipe.tuner and "tuner" not in parameters_of("learner", recipe.learner.method):
                raise ValueError(f"{recipe.learner.method} takes no tuner; only svc and svr do")
        return self


def recipe_names() -> list[str]:
    """The recipes that ship."""
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def recipe_path(name: str | os.PathLike[str]) -> Path:
    """The file of a recipe that ships, by its name, or else a recipe file's own path."""
    shipped = isinstance(name, str) and name.lower() in recipe_names()
    path = FOLDER / f"{str(name).lower()}.toml" if shipped else Path(name)
    if not path.is_file():
        raise InputError(
            f"There is no recipe {str(name)!r}. Name a TOML file, or one of: "
            f"{', '.join(recipe_names())}."
        )
    return path


def load_recipe(name: str | os.PathLike[str]) -> Recipe:
    """Read and check the recipe at `recipe_path(name)`."""
    path = recipe_path(name)
    recipe = read_settings(path, Recipe)
    return recipe.model_copy(update={"name": recipe.name or path.stem})
