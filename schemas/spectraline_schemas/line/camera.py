"""The keys of a line-scan camera."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spectraline_schemas.fields import Name
from spectraline_schemas.line.instrument import InstrumentSettings
from spectraline_schemas.line.paths import LocalPath


class Linescan(InstrumentSettings):
    """Frames come from `cube`, `folder` or `camera`, and otherwise from the bus."""

    kind: Literal["linescan"] = "linescan"
    cube: LocalPath | None = None
    """An ENVI cube to play."""
    repeat: bool = False
    """Play the cube again and again."""
    folder: LocalPath | None = None
    """Where a capture program saves consecutive stretches of the belt as ENVI cubes."""
    camera: Annotated[str, Field(pattern=r"^[^:\s]+:[^:\s]+$")] | None = None
    """`module:name` of what makes your own camera object from these settings."""
    frames_per_s: Annotated[float, Field(gt=0)] | None = None
    """The camera's rate, which dates the frames within a file or message, and paces a cube."""

    dark: LocalPath | None = None
    white: LocalPath | None = None
    belt: LocalPath | None = None
    """A cube of the empty belt. Live frames need it unless the belt is dark."""

    lanes: list[Name] = Field(default=[])
    """The lanes across the picture, from column 0. Without them, all goes to this lane."""
    edges: list[Annotated[int, Field(ge=0)]] = Field(default=[])
    """The columns at which the lanes begin, and where the last ends. Equal strips by default."""
    min_pixels: Annotated[int, Field(ge=1)] = 25
    """Anything smaller is ignored."""
    max_pixels: Annotated[int, Field(ge=1)] | None = None
    """Anything larger is taken for objects that touch, and fails safe."""
    max_lines: Annotated[int, Field(ge=1, le=100_000)] = 2000
    """Anything longer fails safe."""

    def other_lanes(self) -> list[str]:
        return self.lanes

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(source is not None for source in (self.cube, self.folder, self.camera)) > 1:
            raise ValueError("give only one of cube, folder and camera")
        if self.cube is None and self.white is None:
            raise ValueError("live frames need a white reference; give its cube as `white`")
        if self.folder and self.frames_per_s is None:
            raise ValueError("give frames_per_s, to tell when each frame of a file was taken")
        if self.repeat and self.cube is None:
            raise ValueError("only a cube can repeat")
        if len(set(self.lanes)) < len(self.lanes):
            raise ValueError("name each of the lanes once")
        n_edges = max(len(self.lanes), 1) + 1
        if self.edges and (
            len(self.edges) != n_edges or any(a >= b for a, b in pairwise(self.edges))
        ):
            raise ValueError(f"edges must be {n_edges} ascending columns, one more than the lanes")
        return self
