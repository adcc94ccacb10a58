"""The methods that a recipe can name. An estimator is imported only when a recipe uses it."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, TypeAdapter, ValidationError

from spectraline_schemas.errors import InputError, explain

type Role = Literal["pretreatment", "selector", "learner", "tuner"]

SUPPLIED = frozenset(
    {"axis", "class_order", "effort", "estimator", "n_jobs", "random_state", "tuner"}
)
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
        "boxcar": Method("pretreat.boxcar:Boxcar"),
        "mean-centre": Method("pretreat.mean_centre:MeanCentre"),
        "min-max": Method("pretreat.min_max:MinMax"),
        "absorbance": Method("pretreat.absorbance:Absorbance"),
        "dark-white": Method("pretreat.dark_white:DarkWhite"),
        "resample": Method("pretreat.resample:Resample"),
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
        "pca": Method("features.pca:PCA"),
        "vmd": Method("features.vmd:VMD"),
        "singular-entropy": Method("features.singular_entropy:SingularEntropy"),
        "min-max": Method("pretreat.min_max:MinMax"),
    },
    "learner": {
        "auto": Method("auto.estimators:AutoRegressor", "auto.estimators:AutoClassifier"),
        "pls": Method("learn.pls:PLSRegressor", "learn.plsda:PLSDAClassifier"),
        "knn": Method(None, "learn.knn:KNNClassifier"),
        "stepwise": Method("learn.stepwise:StepwiseRegressor"),
        "svc": Method(None, "learn.svc:SVClassifier"),
        "svr": Method("learn.svr:SVRegressor"),
        "gbdt": Method("learn.gbdt:GBDTRegressor"),
    },
    "tuner": {
        "grid": Method("tune.grid:Grid"),
        "genetic": Method("tune.genetic:GeneticAlgorithm"),
        "particle-swarm": Method("tune.particle_swarm:ParticleSwarm"),
        "grey-wolf": Method("tune.grey_wolf:GreyWolf"),
        "salp-swarm": Method("tune.salp_swarm:SalpSwarm"),
    },
}


def find(role: Role, name: str) -> Method:
    if name not in METHODS[role]:
        raise InputError(f"there is no {role} {name!r}; choose from {', '.join(METHODS[role])}")
    return METHODS[role][name]


def parameters_of(role: Role, name: str) -> dict[str, inspect.Parameter]:
    """What a method's estimators take, for numbers or for classes."""
    kinds = filter(None, map(find(role, name).resolve, (True, False)))
    return {key: item for kind in kinds for key, item in inspect.signature(kind).parameters.items()}


def settings_of(role: Role, name: str) -> dict[str, inspect.Parameter]:
    """What a recipe can set for a method."""
    return {key: item for key, item in parameters_of(role, name).items() if key not in SUPPLIED}


def check_parameters(role: Role, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's parameters for a method, as the types that its estimators declare."""
    known = settings_of(role, name)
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
        raise InputError(
            f"{name} predicts classes, but the target is numeric. Choose another {role} or recipe, "
            "give --grades to a recipe that classifies them, or --classify if the numbers name "
            "classes."
        )
    accepted = inspect.signature(kind).parameters
    return kind(**{key: value for key, value in parameters.items() if key in accepted})
