"""Grade rules. The first rule that matches gives the grade.

AA>=72,A>=60,B
premium: brix>=12 and moisture<85, standard: brix>=10, reject
lean pork: species=pork and fat<10, other
"""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.predictions import Labels, Numeric
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_TEXT

READY_MADE = {
    "haugh": "AA>=72,A>=60,B",  # USDA grades of shell eggs, in Haugh units.
    "tvbn": "fresh<=15,spoiled",  # GB 2707, in mg of volatile basic nitrogen per 100 g.
}
SURE = 0.9
"""A class predicted with less confidence is borderline, as a 90 % interval over a limit is."""
MAX_RULES_TEXT = 4096
MAX_CASES = 200_000

_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_AS_TYPED = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", ";": ",", "，": ",", "\n": ","})
_EXAMPLE = 'Write rules like "AA>=72,A>=60,B" or "good: brix>=12 and moisture<85, poor".'

type Classes = Mapping[str, Sequence[str] | None]
"""Each target's classes, or None for a numeric target."""


class Condition(NamedTuple):
    target: str
    comparison: str
    limit: float | str


class Rule(NamedTuple):
    grade: str
    conditions: list[Condition]


class Grades:
    """Rules that give every possible prediction one grade, and in which every rule can match."""

    def __init__(self, text: str, targets: Classes) -> None:
        if len(text) > MAX_RULES_TEXT:
            raise InputError(f"Grade rules may have at most {MAX_RULES_TEXT:,} characters.")
        self.text = READY_MADE.get(text.strip().casefold(), text.strip())
        try:
            parts = self.text.translate(_AS_TYPED).split(",")
            self.rules = [_parse_rule(part.strip(), targets) for part in parts if part.strip()]
            self._check(targets)
        except InputError as error:
            raise InputError(f"In the grades {text!r}, {error}") from None
        self.names = list(dict.fromkeys(rule.grade for rule in self.rules))
        self._grades = np.array([rule.grade for rule in self.rules], dtype=object)

    def limits(self, target: str) -> list[float]:
        """The values of a numeric target at which a grade can change, ascending."""
        found = (c.limit for rule in self.rules for c in rule.conditions if c.target == target)
        return sorted({limit for limit in found if isinstance(limit, float)})

    def of(self, values: Mapping[str, NDArray[Any]]) -> NDArray[np.object_]:
        """The grade of each row of exact values, such as a laboratory's."""
        return self._grades[self._first_match(values)]

    def judge(
        self, targets: Mapping[str, Numeric | Labels], n_rows: int
    ) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
        """Each row's grade, and whether another is possible within its intervals."""
        chosen = np.full(n_rows, len(self.rules) - 1)
        borderline = np.zeros(n_rows, dtype=bool)
        # The last rule takes whatever the others leave, and earlier rules overwrite later ones.
        for index in range(len(self.rules) - 2, -1, -1):
            first, *others = self.rules[index].conditions
            holds, surely, possibly = _test(first, targets[first.target])
            for condition in others:
                also = _test(condition, targets[condition.target])
                holds, surely, possibly = holds & also[0], surely & also[1], possibly & also[2]
            chosen[holds] = index
            borderline = (borderline | possibly) & ~surely
        return self._grades[chosen], borderline

    def _first_match(self, values: Mapping[str, NDArray[Any]]) -> NDArray[np.intp]:
        chosen = np.full(len(next(iter(values.values()))), -1)
        for index, rule in enumerate(self.rules):
            holds = chosen < 0
            for target, comparison, limit in rule.conditions:
                holds &= _COMPARE[comparison](values[target], limit)
            chosen[holds] = index
        return chosen

    def _check(self, targets: Classes) -> None:
        """Try the rules at every limit, and on both sides of it."""
        cases: dict[str, NDArray[Any]] = {}
        for name in dict.fromkeys(c.target for rule in self.rules for c in rule.conditions):
            at = np.array(self.limits(name))
            around = np.concatenate([np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)])
            cases[name] = around if targets[name] is None else np.array(targets[name])
        if not cases:
            ready = " or ".join(READY_MADE)
            raise InputError(f"no rule has a limit. {_EXAMPLE} Or name a ready set: {ready}.")
        if math.prod(map(len, cases.values())) > MAX_CASES:
            raise InputError("there are too many different limits. Use fewer targets or limits.")
        grids = np.meshgrid(*cases.values())
        cases = {name: grid.ravel() for name, grid in zip(cases, grids, strict=True)}
        chosen = self._first_match(cases)
        for index, rule in enumerate(self.rules):
            if index not in chosen:
                raise InputError(
                    f"no item can ever be {rule.grade!r}: the first rule that matches wins. "
                    "Put the strictest rule first, and write decimals with a point."
                )
        if chosen.min() < 0:
            raise InputError(
                'some values get no grade. End with a grade that has no limit, such as ",other".'
            )


def _test(condition: Condition, predicted: Numeric | Labels) -> tuple[NDArray[np.bool_], ...]:
    """Whether a condition holds for the prediction, all over its interval, and anywhere in it."""
    compare, limit = _COMPARE[condition.comparison], condition.limit
    if isinstance(predicted, Labels):
        holds = compare(np.array(predicted.label, dtype=object), limit)
        doubtful = predicted.confidence < SURE
        return holds, holds & ~doubtful, holds | doubtful
    value, low, high = predicted
    worst, best = (low, high) if ">" in condition.comparison else (high, low)
    return compare(value, limit), compare(worst, limit), compare(best, limit)


def _parse_rule(text: str, targets: Classes) -> Rule:
    grade, rest = re.match(r"([^:<>=]*):?(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
    grade = grade.strip()
    if not grade or len(grade) > MAX_TEXT or not grade.isprintable():
        raise InputError(f"the rule {text!r} must start with a grade's name. {_EXAMPLE}")
    conditions: list[Condition] = []
    target = next((name for name, classes in targets.items() if classes is None), "")
    for part in re.split(r"\sand\s", rest, flags=re.IGNORECASE) if rest.strip() else ():
        conditions.append(_parse_condition(part.strip(), target, targets))
        target = conditions[-1].target
    return Rule(grade, conditions)


def _parse_condition(text: str, implied: str, targets: Classes) -> Condition:
    match = re.fullmatch(r"([^<>=]*)(>=|<=|>|<|==?)([^<>=]+)", text)
    if not match:
        raise InputError(f"{text!r} is not a comparison by <, <=, > or >=. {_EXAMPLE}")
    named, comparison, limit = match[1].strip() or implied, match[2], match[3].strip()
    by_folded_name = {name.casefold(): name for name in targets}
    target = named if named in targets else by_folded_name.get(named.casefold())
    if target is None:
        problem = f"{named!r} is not a target" if named else "a limit needs a numeric target"
        raise InputError(f"{problem}. The targets are: {', '.join(targets)}.")
    if (classes := targets[target]) is not None:
        if comparison[0] != "=" or limit not in classes:
            raise InputError(f"write {target}=CLASS, with one of: {', '.join(classes)}.")
        return Condition(target, "=", limit)
    try:
        number = float(limit)
    except ValueError:
        number = math.nan
    if comparison[0] == "=" or not math.isfinite(number):
        raise InputError(f"{text!r} must compare with a plain number by <, <=, > or >=. {_EXAMPLE}")
    return Condition(target, comparison, number)
