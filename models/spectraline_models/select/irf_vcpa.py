"""iRF-VCPA: a coarse search over intervals, then a fine one over their bands."""

from spectraline_models.select.after_irf import AfterIRF
from spectraline_models.select.vcpa import VCPA


class IRFVCPA(AfterIRF):
    """`IRF`, then `VCPA` among its bands. It takes the parameters of both."""

    def __init__(
        self,
        n_iterations: int = 1000,
        width: int = 10,
        n_start: int = 20,
        min_intervals: int = 1,
        n_subsets: int = 1000,
        n_rounds: int = 50,
        n_survivors: int = 14,
        max_components: int = 10,
        n_folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_iterations = n_iterations
        self.width = width
        self.n_start = n_start
        self.min_intervals = min_intervals
        self.n_subsets = n_subsets
        self.n_rounds = n_rounds
        self.n_survivors = n_survivors
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _second(self) -> VCPA:
        return self._configured(VCPA)
