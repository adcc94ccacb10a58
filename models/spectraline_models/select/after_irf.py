"""Chain a search over single bands after interval random frog."""

from abc import abstractmethod

from spectraline_models.select.base import BandSelector
from spectraline_models.select.irf import IRF
from spectraline_models.select.search import Search
from spectraline_models.validate.folds import Indices


class AfterIRF(BandSelector):
    """iRF keeps its ten folds, and `n_folds` is the second method's.

    Attributes
    ----------
    irf_ : IRF
    second_ : BandSelector
        Fitted to the columns `irf_.bands_`, which its own attributes number from 0.
    """

    def _select(self, search: Search) -> Indices:
        self.irf_ = self._configured(IRF).set_params(n_folds=IRF().n_folds)
        kept: Indices = self.irf_.fit(search.X, search.y, search.groups).bands_
        self.second_ = self._second().fit(search.X[:, kept], search.y, search.groups)
        return kept[self.second_.bands_]

    @abstractmethod
    def _second(self) -> BandSelector: ...

    def _configured[Method: BandSelector](self, method: type[Method]) -> Method:
        return method(**{name: getattr(self, name) for name in method().get_params()})
