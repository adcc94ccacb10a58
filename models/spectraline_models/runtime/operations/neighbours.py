"""The vote of the nearest training spectra."""

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Function
from spectraline_schemas.spectra import Floats

TIE_BREAK = 1e-4
"""What a tied class loses to the one with the nearer member. It survives rounding to float32."""


def build(points: Floats, members: Floats, k: NDArray[np.intp]) -> Function:
    """Each class's share of the votes. `members` (n_points, n_classes) holds a 1 in each row."""
    n_neighbours = int(k.item())
    if not points.ndim == members.ndim == 2 or not 1 <= n_neighbours <= len(points) == len(members):
        raise ValueError("Nearest neighbours need a class for each point, and k points at least.")
    # Distances from dot products keep their digits only near the origin, so move there.
    centre = points.mean(axis=0, dtype=np.float64)
    centred = points - centre
    half_squares = np.vecdot(centred, centred) / 2

    def neighbours(X: Floats) -> Floats:
        distances = half_squares - (X - centre) @ centred.T  # ‖x − p‖²/2, less a constant
        nearest = np.argsort(distances, axis=1, kind="stable")[:, :n_neighbours]
        return np.where(np.isfinite(distances[:, :1]), shares(members[nearest]), np.nan)

    return neighbours


def shares(ballots: Floats) -> Floats:
    """Count ballots of shape (n_items, k, n_classes), which are ordered nearest first."""
    k = ballots.shape[1]
    votes = ballots.sum(axis=1)
    standing = votes * k - ballots.argmax(axis=1)
    beaten = standing < standing.max(axis=1, keepdims=True)
    scores: Floats = votes / k - TIE_BREAK * (beaten & (votes == votes.max(axis=1, keepdims=True)))
    return scores
