import numpy as np
import pytest

from spectraline_data.simulate.cubes import sausage_reflectance
from spectraline_models.pretreat.msc import MSC
from spectraline_models.pretreat.savitzky_golay import SavitzkyGolay
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.reduction import reduce_model
from spectraline_models.runtime.steps import chain
from spectraline_models.training.gates import fit_gate
from spectraline_schemas.manifest import NumericTarget

RANDOM = np.random.default_rng(0)
AXIS = np.linspace(400, 1000, 100)
CLEAN = sausage_reflectance(AXIS, RANDOM.uniform(2, 8, 80), RANDOM.uniform(0.2, 0.4, 80))
X = CLEAN + RANDOM.normal(0, 1e-3, CLEAN.shape)
SNV = [Operation("snv", {})]
FILTER = SavitzkyGolay(derivative=1).fit(X).export()
TAKE = [Operation("take", {"indices": np.arange(0, 100, 2)})]


def model_of(operations):
    width = 50 if any(operation.name == "take" for operation in operations) else 100
    weights = np.random.default_rng(1).normal(size=(width, 1))
    last = Operation("affine", {"weights": weights, "offset": np.ones(1)})
    steps = chain({"preprocess": operations, "classifier": [last]}, "y")
    steps += chain({"preprocess": [fit_gate(X)]}, "gate")
    return Model.from_steps(AXIS, steps, [NumericTarget(name="y", output="y")], gates=["gate"])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("noise", [1e-4, 1e-2])
@pytest.mark.parametrize(
    "operations", [[], SNV, MSC().fit(X).export(), FILTER, SNV + FILTER + TAKE, SNV + SNV]
)
def test_the_reduced_model_gives_the_full_one_s_results(operations, noise, order):
    model = model_of(operations)
    spectra = CLEAN + np.random.default_rng(2).normal(0, noise, X.shape)
    spectra = spectra.astype(np.float32, order=order)
    spectra[3, 7] = np.nan
    reduction = reduce_model(model)
    assert len(reduction.model.axis) < 30
    ours = reduction.model.run_all(reduction.coordinates(spectra), reduction.equivalents)
    full = model.run_all(spectra)
    np.testing.assert_allclose(ours["y"], full["y"], atol=2e-4)
    np.testing.assert_allclose(ours["gate"], full["gate"], rtol=0.01, atol=1e-3)


def test_snv_behind_a_filter_needs_whole_spectra():
    assert reduce_model(model_of(FILTER + SNV)) is None
