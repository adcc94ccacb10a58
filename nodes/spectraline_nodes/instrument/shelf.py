"""A lane's active model and those before it, kept across restarts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spectraline_models.runtime.model import Model
from spectraline_nodes.stored import Stored
from spectraline_schemas import codec
from spectraline_schemas.errors import InputError
from spectraline_schemas.fields import Digest
from spectraline_schemas.files import write_durably
from spectraline_schemas.messages.context import ModelFile

KEPT = 10


@dataclass(frozen=True, eq=False)
class Loaded:
    model: Model
    file: ModelFile

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model, ModelFile(body=model.to_bytes()))


class _History(Stored):
    models: list[Digest] = []
    """The active one is last."""
    numbers: list[int] = []
    """Of the deployments that brought the last of them."""


class Shelf:
    def __init__(self, folder: Path, seed: Path | None) -> None:
        self._folder = folder / "models"
        self._path = self._folder / "history.json"
        self._history = _History.load(self._path)
        self.active: Loaded | None = None
        if self._history.models:
            self.active = self._load(self._history.models[-1])
        elif seed:
            self.activate(Loaded.of(Model.load(seed)))

    def has_had(self, path: Path) -> bool:
        return codec.digest(path.read_bytes()) in self._history.models

    @property
    def previous_digest(self) -> str | None:
        return self._history.models[-2] if len(self._history.models) > 1 else None

    @property
    def number(self) -> int:
        return self._history.numbers[-1] if self._history.numbers else 0

    def previous(self) -> Loaded:
        if self.previous_digest is None:
            raise InputError("There is no earlier model to go back to.")
        return self._load(self.previous_digest)

    def activate(self, loaded: Loaded, *, going_back: bool = False, number: int = 0) -> None:
        models, numbers, digest = self._history.models, self._history.numbers, loaded.model.digest
        if going_back:
            models, numbers = models[:-1], numbers[:-1]
        elif models[-1:] == [digest]:
            numbers = [*numbers[:-1], max(number, self.number)]
        else:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_durably(self._folder / f"{digest}.model", loaded.model.to_bytes())
            models = [*models, digest][-KEPT:]
            numbers = [*numbers, max(number, self.number + 1)][-KEPT:] if models[1:] else []
        self._history = self._history.saved(self._path, models=models, numbers=numbers)
        self.active = loaded
        for path in self._folder.glob("*.model"):
            if path.stem not in models:
                path.unlink()

    def _load(self, digest: str) -> Loaded:
        return Loaded.of(Model.load(self._folder / f"{digest}.model"))
