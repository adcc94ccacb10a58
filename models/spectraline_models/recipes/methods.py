"""The methods that a recipe can name. An estimator is imported only when a recipe uses it."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, TypeAdapter, ValidationError

from spectraline_schemas.errors import InputError, explain

type Role = Literal["pretreatment", "selector", "learner", "tuner"]

SUPPLIED = frozenset({"axis", "class_order", "effort", "estimator", "n_jobs", "random_state"})
"""Parameters that training fills in, for every estimator that has them."""


class Method(NamedTuple):
    """Estimators, as "module:class" within this package."""

    estimator: str | None
    """For numeric targets, or None if the method only classifies."""
    classifier: str | None = None
    """For class targets, if that takes another estimator."""

    def resolve(self, classify: bool) -> type[Any] | None:
        path = (self.classifier or self.estimator) if classify else self.estimator
        return pkgutil.resolve_name(f"spectraline_models.{path}") if path else None


METHODS: dict[Role, dict[str, Method]] = {
    "pretreatment": {
        "snv": Method("pretreat.snv:SNV"),
        "msc": Method("pretreat.msc:MSC"),
        "emsc": Method("pretreat.emsc:EMSC"),
        "detrend": Method("pretreat.detrend:Detrend"),
        "savitzky-golay": Method("pretreat.savitzky_golay:SavitzkyGolay"),
    },
    "selector": {
        "uve": Method("select.uve:UVE"),
        "monte-carlo-uve": Method("select.monte_carlo_uve:MonteCarloUVE"),
        "consensus-uve": Method("select.consensus_uve:ConsensusUVE"),
        "cars": Method("select.cars:CARS"),
        "vcpa": Method("select.vcpa:VCPA"),
        "irf": Method("select.irf:IRF"),
        "irf-cars": Method("select.irf_cars:IRFCARS"),
        "irf-vcpa": Method("select.irf_vcpa:IRFVCPA"),
        "spa": Method("select.spa:SPA"),
        "ipls": Method("select.ipls:IPLS"),
        "sipls": Method("select.sipls:SiPLS"),
        "mwpls": Method("select.mwpls:MWPLS"),
        "loadings": Method("select.loadings:LoadingBands"),
    },
    "learner": {
        "auto": Method("auto.estimators:AutoRegressor", "auto.estimators:AutoClassifier"),
        "pls": Method("learn.pls:PLSRegressor", "learn.plsda:PLSDAClassifier"),
    },
    "tuner": {},
}


def find(role: Role, name: str) -> Method:
    if name not in METHODS[role]:
        raise InputError(f"there is no {role} {name!r}; choose from {', '.join(METHODS[role])}")
    return METHODS[role][name]


def check_parameters(role: Role, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's parameters for a method, as the types that its estimators declare."""
    method = find(role, name)
    known = {
        key: parameter
        for kind in filter(None, map(method.resolve, (True, False)))
        for key, parameter in inspect.signature(kind).parameters.items()
        if key not in SUPPLIED
    }
    checked = {}
    for key, value in given.items():
        if key not in known:
            raise InputError(f"{name} has no setting {key!r}; it has {', '.join(known) or 'none'}")
        annotation = known[key].annotation
        try:
            checked[key] = TypeAdapter(
                Any if annotation is inspect.Parameter.empty else annotation,
                config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False),
            ).validate_python(value)
        except ValidationError as error:
            raise InputError(f"{key} of {name}: {explain(error)}") from None
    return checked


def make(role: Role, name: str, classify: bool, parameters: Mapping[str, Any]) -> Any:
    """An unfitted estimator, given those of `parameters` that it takes."""
    kind = find(role, name).resolve(classify)
    if kind is None:
        raise InputError(f"{name} predicts classes only; give --classify or another {role}.")
    accepted = inspect.signature(kind).parameters
    return kind(**{key: value for key, value in parameters.items() if key in accepted})
