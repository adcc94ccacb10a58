"""TOML files that people write: the line file and recipes."""

import tomllib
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
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, and write "
            "decimals with a point and paths with forward slashes."
        ) from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
