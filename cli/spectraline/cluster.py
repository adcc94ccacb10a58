"""A joblib backend that sends its tasks to a Dask cluster.

joblib's own also sends every nested loop back through the scheduler, and waits for ever for a
task whose worker has died. Here a task runs whole on one worker, as it would locally.
"""

import platform
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import distributions
from typing import Any

from joblib import ParallelBackendBase, parallel_config

from spectraline_nodes.hardware.extras import needs_extra
from spectraline_schemas.errors import InputError

with needs_extra("dask"):
    from distributed import Client, Future, KilledWorker

CONNECT_S = 5
WORKERS_S = 30
MUST_MATCH = ("spectraline", "numpy", "scipy", "scikit-learn", "numba", "joblib", "pyarrow")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within the block, joblib's loops run on the cluster."""
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://10.0.0.5:8786."
        ) from None
    # Tasks carry their spectra, since the workers need not see our files.
    warnings.filterwarnings("ignore", "Sending large graph")
    with client:
        _check_workers(client, address)
        with parallel_config(backend=_Backend(client)):
            yield


class _Backend(ParallelBackendBase):
    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self._client, self._threads = client, sum(client.nthreads().values())

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # joblib runs a loop itself if it has only one worker.
        return 1 if n_jobs == 1 else max(2, self._threads)

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], object]) -> Future[Any]:
        future = self._client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        try:
            return out.result()
        except KilledWorker:
            raise InputError(
                "A task killed every Dask worker that took it. Give the workers more memory."
            ) from None
        except CancelledError:
            raise InputError("The Dask scheduler went away. Start it, and try again.") from None


def _check_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKERS_S)
    except TimeoutError:
        raise InputError(f"{address} has no workers. Start some: dask worker {address}") from None
    names = MUST_MATCH

    def versions() -> dict[str, str]:  # Sent by value, so it runs where Spectraline is missing.
        found = {d.name.lower(): d.version for name in names for d in distributions(name=name)}
        return found | {"Python": ".".join(platform.python_version_tuple()[:2])}

    for worker, theirs in client.run(versions).items():
        for name, version in versions().items():
            if theirs.get(name) != version:
                raise InputError(
                    f"The Dask worker {worker} has {name} {theirs.get(name, 'missing')}, and this "
                    f"machine has {version}. Install the same, or the results would differ."
                )
