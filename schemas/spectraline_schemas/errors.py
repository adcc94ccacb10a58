"""The one error that users see."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cure."""


def explain(error: ValidationError) -> str:
    """Pydantic's first few complaints on one line, without the values, which may be secret."""
    complaints = []
    for problem in error.errors()[:3]:
        place = ".".join(map(str, problem["loc"]))
        text = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            text = "unknown key; check its spelling or remove it"
        elif problem["type"] == "missing":
            text = "missing; add it"
        complaints.append(f"{place}: {text}" if place else text)
    return "; ".join(complaints)
