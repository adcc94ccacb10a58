"""Strict tables, and the TOML files in which people write them: the line file and recipes."""

import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from spectraline_schemas.errors import InputError, explain
from spectraline_schemas.limits import MAX_SETTINGS_BYTES


class Settings(BaseModel):
    """A table in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _know_every_key(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, dict) or cls.model_config["extra"] != "forbid":
            return table
        for key in (key for key in table if key not in cls.model_fields):
            from difflib import get_close_matches  # Only a mistake needs it.

            if key in (info.context or {}).get("top_keys", ()):
                cure = "move it to the top of the file, above every [table]"
            elif close := get_close_matches(key.lower(), cls.model_fields, 1, cutoff=0.7):
                cure = f"did you mean {close[0]!r}?"
            else:
                cure = f"remove it, or choose from {', '.join(cls.model_fields)}"
            raise ValueError(f"unknown key {key!r}; {cure}")
        return table


def read_settings[S: Settings](path: Path, schema: type[S], copy: Path | None = None) -> S:
    """Read and check a TOML file. Validators find its `folder` and `top_keys` in their context.

    A `copy` is read in its place.
    """
    if (copy or path).stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is over {MAX_SETTINGS_BYTES:,} bytes; is it the right file?")
    try:
        table = tomllib.loads((copy or path).read_text(encoding="utf-8-sig"))
        context = {"folder": path.absolute().parent, "top_keys": schema.model_fields}
        return schema.model_validate(table, context=context)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; is it the right file?") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_cure(error)}") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def _cure(error: tomllib.TOMLDecodeError) -> str:
    character = error.doc[error.pos : error.pos + 1]
    if not character.isascii():
        return f"Retype the {unicodedata.name(character, 'character').lower()} there as plain text."
    if character == "`":
        return "Remove the lines of backticks, which only fence an example."
    if error.msg.startswith(("Cannot", "Duplicate")):
        return "That key or table is given twice; keep one."
    return "Put text in quotes, and write decimals with a point and paths with forward slashes."
