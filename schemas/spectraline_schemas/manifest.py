"""The manifest of a model file: what the model computes, and how well it did."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from spectraline_schemas.limits import MAX_TEXT
from spectraline_schemas.settings import Settings
from spectraline_schemas.spectra import AxisUnit, Quantity

type Stage = Literal["preprocess", "selector", "classifier"]
type Name = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,64}$")]
type Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]
type Figures = dict[str, JsonValue]

STAGES: tuple[Stage, ...] = ("preprocess", "selector", "classifier")
SPECTRUM = "spectrum"
"""The array that every model starts from."""
MAX_TARGETS = 64
MAX_CLASSES = 256
MAX_STEPS = 4096


class StepRecord(Settings):
    """One operation, from named arrays to a new one."""

    operation: Name
    inputs: list[Name] = Field(min_length=1, max_length=256)
    output: Name
    stage: Stage
    """The middle node that runs it."""
    arrays: dict[Name, Name] = {}
    """For each argument of the operation, the `.npy` member that holds it."""


class TargetRecord(Settings):
    name: Text
    output: Name
    sources: list[str] = Field(default=[], max_length=MAX_TARGETS)
    """The columns, or formulas over columns, that gave its lab values."""
    method: str = ""
    figures: Figures = {}
    """Figures of merit, from rows that no choice has seen."""


class NumericTarget(TargetRecord):
    """A number, predicted with an interval. Its output has one column."""

    kind: Literal["numeric"] = "numeric"
    half_width: float = Field(default=0, ge=0)
    """Of the 90 % conformal interval."""


class ClassTarget(TargetRecord):
    """A label. Its output has a score for each class, and the first of the highest wins."""

    kind: Literal["class"] = "class"
    classes: list[Text] = Field(min_length=2, max_length=MAX_CLASSES)
    sharpness: float = Field(default=1, ge=0)
    """The confidence is the winner's share of softmax(sharpness × scores)."""
    rules: str | None = None
    """The grade rules that made these classes from lab values, if any did."""


type Target = Annotated[NumericTarget | ClassTarget, Field(discriminator="kind")]


class Manifest(Settings):
    """Everything in a model file but its arrays."""

    format_version: Literal[1] = 1
    axis_unit: AxisUnit = "nm"
    quantity: Quantity | None = None
    """What the training spectra were, if they said."""
    steps: list[StepRecord] = Field(max_length=MAX_STEPS)
    targets: list[Target] = Field(min_length=1, max_length=MAX_TARGETS)
    gates: list[Name] = Field(default=[], max_length=MAX_TARGETS)
    """Arrays of two columns: T² and Q, as multiples of their limits."""
    grades: str | None = None
    """Grade rules. Without them, the first class target is the grade."""
    recipe: dict[str, JsonValue] = {}
    data_digest: str | None = None
    """A hash of the training spectra and their lab values."""
    parent: str | None = None
    """The digest of the model that this one was made from."""
    change: str | None = None
    """What was done to the parent."""
    warnings: list[str] = []

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        known = {SPECTRUM}
        for step in self.steps:
            if step.output in known or not known.issuperset(step.inputs):
                raise ValueError(f"step {step.output} must make a new array from earlier ones")
            known.add(step.output)
        order = [STAGES.index(step.stage) for step in self.steps]
        if order != sorted(order):
            raise ValueError("steps must be in the order of their stages")
        if not known.issuperset([*self.gates, *(target.output for target in self.targets)]):
            raise ValueError("a target or a gate names an array that no step makes")
        if len({target.name for target in self.targets}) < len(self.targets):
            raise ValueError("two targets have the same name")
        return self
