"""Share independent work among cores, or among the workers of any joblib backend."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

WORTH_SHARING = 4e8
"""Multiplications that take about as long as joblib needs to start and to collect its threads."""


_libraries = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS's own threads would fight ours, and on a busy machine make small products crawl."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


def share[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    multiplications: float = np.inf,
) -> list[Result]:
    """`work` on each item, in order. No result may depend on which worker made it."""
    if len(items) < 2 or multiplications < WORTH_SHARING or effective_n_jobs(n_jobs) == 1:
        return [work(item) for item in items]
    with one_blas_thread():
        results: list[Result] = Parallel(n_jobs, prefer="threads")(map(delayed(work), items))
    return results


def seeds(random: np.random.Generator, count: int) -> list[int]:
    """A seed for each run, drawn before the runs are shared out."""
    drawn: list[int] = random.integers(2**32, size=count).tolist()
    return drawn
