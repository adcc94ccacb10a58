"""Strict tables, and the TOML files in which people write them: the line file and recipes."""

import tomllib
import unicodedata
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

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


def read_settings[S: Settings](path: Path, schema: type[S]) -> S:
    """Read and check a TOML file. Validators find its folder in their context."""
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is over {MAX_SETTINGS_BYTES:,} bytes; is it the right file?")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return schema.model_validate(table, context={"folder": path.absolute().parent})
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
    return "Put text in quotes, and write decimals with a point and paths with forward slashes."
