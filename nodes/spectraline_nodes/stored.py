"""Small files in which a node keeps its state across restarts."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from spectraline_schemas.errors import InputError, explain
from spectraline_schemas.files import write_durably


class Stored(BaseModel, defer_build=True):
    format: Literal[1] = 1

    @classmethod
    def load(cls, path: Path) -> Self:
        """What was saved there, or else the defaults."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged, or from a newer Spectraline ({explain(error)}). "
                "Restore it, or upgrade."
            ) from None

    def saved(self, path: Path, **changes: object) -> Self:
        """A changed copy, once it is safely on disk."""
        changed = self.model_copy(update=changes)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path, changed.model_dump_json().encode())
        return changed
