"""`auto` as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from spectraline_models.auto.candidates import Tests
from spectraline_models.auto.discriminant import wrong
from spectraline_models.auto.members import Member, export_members
from spectraline_models.auto.search import Entry, choose, overrule, search_rows, try_candidates
from spectraline_models.exported import classes_of
from spectraline_models.runtime.adapter import DARKEST
from spectraline_models.runtime.steps import Step, plan, run_stages
from spectraline_models.training.fitting import Trial
from spectraline_models.training.options import Effort
from spectraline_models.training.replicates import codes, duplicates
from spectraline_models.validate.folds import group_codes
from spectraline_models.validate.targets import indicators
from spectraline_schemas.manifest import SPECTRUM
from spectraline_schemas.spectra import Floats

SEARCH_ROWS: dict[Effort, int] = {"low": 300, "normal": 700, "high": 1500}
"""The search sees at most this many rows. The members that it keeps are fitted to all."""
REFIT_BUDGET = 250_000_000
"""Members × rows × bands: larger data keep fewer members."""
FEWEST_MEMBERS = 4


class Auto(BaseEstimator):
    """A blend of PLS, band selection, ridge and Gaussian processes over many pretreatments.

    Rows should be in the order of measurement, since blocks of them stand in for drift.

    Parameters
    ----------
    effort : "low", "normal" or "high"
    random_state : Draws the rows to search on, when there are too many to use all.

    Attributes
    ----------
    members_ : list of Member, the heaviest first.
    trials_ : list of Trial, one for every candidate.
    description_, verdict_ : What was chosen, and why.
    """

    def __init__(self, effort: Effort = "normal", random_state: int | None = 0) -> None:
        self.effort = effort
        self.random_state = random_state

    def export_steps(self, source: str, output: str) -> list[Step]:
        """Steps from the array `source` to `output`. A blend branches, so it is not one chain."""
        check_is_fitted(self)
        return export_members(self.members_, self.centre_, self.spread_, source, output)

    def _outputs(self, X: ArrayLike) -> Floats:
        programs = plan(self.export_steps(SPECTRUM, "y"), ["y"])
        spectra = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return run_stages(programs, spectra)["y"].astype(np.float64)

    def _fit(self, X: Floats, y: NDArray[Any], Y: Floats, groups: ArrayLike | None) -> None:
        # A copied row would persuade the likelihood that there is no noise.
        copies = codes(zip(duplicates(X).tolist(), y.tolist(), strict=True))
        distinct = np.unique(copies, return_index=True)[1]
        samples = group_codes(groups, len(X))
        if 2 <= len(distinct) < len(X):
            X, y, Y, samples = X[distinct], y[distinct], Y[distinct], samples[distinct]
        self.centre_ = Y.mean(axis=0)
        self.spread_ = float(np.sqrt(Y.var(axis=0).mean())) or 1.0
        Y = (Y - self.centre_) / self.spread_

        rows = search_rows(y, samples, SEARCH_ROWS[self.effort], self.random_state)
        samples = samples[rows] if np.ptp(samples[rows]) else rows
        tests = Tests(y[rows], samples, n_folds=10 if len(rows) < 200 else 5)
        positive = bool(X.min() > 100 * DARKEST)
        entries = try_candidates(X[rows], Y[rows], tests, self.effort, positive)
        # Replicates add something, but less than new samples do.
        n_samples = round((len(rows) * len(np.unique(samples))) ** 0.5)
        most = max(REFIT_BUDGET // (len(X) * max(X.shape[1], 1000)), FEWEST_MEMBERS)
        weights, verdict = choose(entries, n_samples, most)
        weights, self.verdict_ = overrule(entries, weights, Y[rows]) or (weights, verdict)

        self.members_ = _refit(entries, weights, X, Y)
        self.trials_ = [
            Trial(entry.name, self._error(Y[rows], entry.candidate.residuals), float(weight))
            for entry, weight in zip(entries, weights, strict=True)
        ]
        lead, count = self.members_[0], len(self.members_)
        self.description_ = (
            f"a blend of {count} models, led by {lead.name}" if count > 1 else lead.name
        )

    def _error(self, Y: Floats, residuals: Floats) -> float:
        raise NotImplementedError


class AutoRegressor(RegressorMixin, Auto):
    """`Auto` for a numeric target."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit spectra X (n_samples, n_bands) to y (n_samples,)."""
        spectra, target = validate_data(
            self, X, y, dtype=[np.float64, np.float32], y_numeric=True, ensure_min_samples=2
        )
        target = target.astype(np.float64)
        self._fit(spectra, target, target[:, None], groups)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return self._outputs(X)[:, 0]

    def _error(self, Y: Floats, residuals: Floats) -> float:
        return float(self.spread_ * np.sqrt(np.mean(residuals**2)))


class AutoClassifier(ClassifierMixin, Auto):
    """`Auto` on one 0/1 column for each class. The highest wins."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit spectra X (n_samples, n_bands) to labels y (n_samples,)."""
        spectra, labels = validate_data(
            self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=2
        )
        self.classes_ = classes_of(labels)
        self._fit(spectra, labels.astype(str), indicators(labels), groups)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self._outputs(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels

    def _error(self, Y: Floats, residuals: Floats) -> float:
        return float(wrong(Y, residuals).mean())


def _refit(entries: list[Entry], weights: Floats, X: Floats, Y: Floats) -> list[Member]:
    """Fit the entries that have weight to every row, one view at a time."""
    chosen = [(entry, float(w)) for entry, w in zip(entries, weights, strict=True) if w > 0]
    members = []
    for view in dict.fromkeys(entry.view for entry, _ in chosen):
        Z, mean, size = view.standardised(X)
        for entry, weight in chosen:
            if entry.view == view:
                emphasis = entry.candidate.band_weights
                bands = np.flatnonzero(np.ones(len(mean)) if emphasis is None else emphasis > 0.01)
                bands += view.trim[0] if view.trim else 0
                solution = entry.candidate.solve(Z, Y)
                members.append(Member(entry.name, weight, view, bands, mean, size, solution))
        del Z
    return sorted(members, key=lambda member: -member.weight)
