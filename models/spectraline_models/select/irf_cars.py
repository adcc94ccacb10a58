"""iRF-CARS, as Sun, Wang, Liu, Zou and others used it to measure the freshness of steak."""

from spectraline_models.select.after_irf import AfterIRF
from spectraline_models.select.cars import CARS


class IRFCARS(AfterIRF):
    """`IRF`, then `CARS` among its bands. It takes the parameters of both."""

    def __init__(
        self,
        n_iterations: int = 1000,
        width: int = 10,
        n_start: int = 20,
        min_intervals: int = 1,
        n_runs: int = 50,
        max_components: int = 10,
        n_folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_iterations = n_iterations
        self.width = width
        self.n_start = n_start
        self.min_intervals = min_intervals
        self.n_runs = n_runs
        self.max_components = max_components
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _second(self) -> CARS:
        return self._configured(CARS)
