import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spectraline_models.tune.genetic import GeneticAlgorithm
from spectraline_models.tune.grey_wolf import GreyWolf
from spectraline_models.tune.grid import Grid
from spectraline_models.tune.particle_swarm import ParticleSwarm
from spectraline_models.tune.salp_swarm import SalpSwarm
from spectraline_schemas.errors import InputError

POPULATIONS = [GeneticAlgorithm, ParticleSwarm, GreyWolf, SalpSwarm]
BOX = [-10, -10], [10, 10]


def bowl(point):
    return (point[0] - 3) ** 2 + (point[1] + 2) ** 2


@pytest.mark.parametrize("kind", POPULATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_populations_reach_the_bottom_of_a_bowl(kind, seed):
    search = kind(random_state=seed).minimise(bowl, *BOX)
    assert search.value == bowl(search.point) == search.history[-1] < 1e-3
    assert len(search.history) == 201
    assert (np.diff(search.history) <= 0).all()


@pytest.mark.parametrize("tuner", [Grid(), *(kind(8, 30) for kind in POPULATIONS)])
def test_giving_up_at_the_ceiling_changes_nothing(tuner):
    def lazy(points, ceilings):
        return np.minimum(bowl(points.T), ceilings)

    for part, expected in zip(tuner.search(lazy, *BOX), tuner.minimise(bowl, *BOX), strict=True):
        assert_array_equal(part, expected)


@pytest.mark.parametrize("kind", POPULATIONS)
def test_agents_stay_in_the_box(kind):
    assert kind(10, 50).minimise(bowl, [4, 0], [6, 1]).point == pytest.approx([4, 0], abs=0.01)


def test_a_grid_gives_ties_to_the_smaller_first_coordinate():
    search = Grid().minimise(lambda point: point.sum() < 3, [0, 0], [4, 2])
    assert search.point.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("tuner", "upper"), [(Grid(1e-9), [1, 1]), (GreyWolf(2), [1, 1]), (SalpSwarm(), [1, -1])]
)
def test_impossible_searches_are_refused(tuner, upper):
    with pytest.raises(InputError):
        tuner.minimise(bowl, [0, 0], upper)
