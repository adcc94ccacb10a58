"""What every estimator promises: scikit-learn's contract, a faithful export, and no NaN."""

import inspect
import pkgutil
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.estimator_checks import check_estimator

from spectraline_models.features.pca import PCA
from spectraline_models.features.singular_entropy import SingularEntropy
from spectraline_models.features.vmd import VMD
from spectraline_models.learn.gbdt import GBDTRegressor
from spectraline_models.learn.knn import KNNClassifier
from spectraline_models.learn.pls import PLSRegressor
from spectraline_models.learn.plsda import PLSDAClassifier
from spectraline_models.learn.stepwise import StepwiseRegressor
from spectraline_models.learn.svc import SVClassifier
from spectraline_models.learn.svr import SVRegressor
from spectraline_models.pretreat.savitzky_golay import SavitzkyGolay
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import chain
from spectraline_models.tune.grid import Grid
from spectraline_schemas.manifest import NumericTarget
from tests.support.planted import smooth_spectra


def defined_in(package):
    for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        for _, kind in inspect.getmembers(import_module(module.name), inspect.isclass):
            if kind.__module__ == module.name:
                yield kind()


ESTIMATORS = [
    *defined_in("spectraline_models.pretreat"),
    PCA(),
    VMD(max_sweeps=20),
    SingularEntropy(),
    KNNClassifier(),
    StepwiseRegressor(),
    SVClassifier(),
    SVRegressor(),
    GBDTRegressor(30),
]
VARIANTS = [
    SavitzkyGolay(7, 2, 1, np.geomspace(400, 900, 40)),
    PCA(50, standardise=True),
    SVClassifier(tuner=Grid(5)),
    SVRegressor(tuner=Grid(5), C_range=(1, 32)),
    PLSRegressor(),
    PLSDAClassifier(),
]
X, Y = smooth_spectra(45, 40)
X = X.astype(np.float32).astype(np.float64)

pytestmark = pytest.mark.filterwarnings("ignore:.*(were clipped|always have entropy)")


def name(estimator):
    return type(estimator).__name__


def fitted(estimator, X, y):
    labels = np.array(["low", "mid", "high"])[np.argsort(np.argsort(y)) * 3 // len(y)]
    return clone(estimator).fit(X, labels if is_classifier(estimator) else y)


def run(operations, values):
    for operation in operations:
        values = operation.build()(values)
    return values


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_scikit_learns_contract(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("estimator", ESTIMATORS + VARIANTS, ids=name)
def test_an_export_gives_the_estimators_result_from_a_model_file(estimator):
    estimator, new = fitted(estimator, X[:30], Y[:30]), X[30:]
    width = run(estimator.export(), new).shape[1]
    # A model ends in a target, so the export is followed by a step that keeps its first column.
    first = Operation("take", {"indices": np.array([0])})
    steps = chain({"selector": estimator.export(), "classifier": [first]}, "y")
    target = NumericTarget(name="y", output="y", half_width=1)
    model = Model.from_bytes(Model.from_steps(np.arange(40), steps, [target]).to_bytes())

    def on_the_line(rows):
        (values,) = model.run("selector", {"spectrum": rows.astype(np.float32)}).values()
        return values

    values = on_the_line(new)
    assert values.shape == (15, width)
    assert_allclose(np.vstack([on_the_line(row[None]) for row in new]), values, 1e-6, 1e-9)
    if is_classifier(estimator):
        assert (estimator.classes_[values.argmax(axis=1)] == estimator.predict(new)).all()
    elif is_regressor(estimator):
        assert_allclose(values[:, 0], estimator.predict(new), rtol=1e-6)
    else:
        assert_allclose(values, estimator.transform(new), 1e-6, 1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS + VARIANTS, ids=name)
def test_a_broken_row_spoils_only_itself(estimator):
    operations, rows = fitted(estimator, X, Y).export(), X[:3].copy()
    rows[1] = np.nan
    values = run(operations, rows)
    assert np.isnan(values[1]).all()
    assert_allclose(values[::2], run(operations, rows[::2]), atol=1e-9)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS + VARIANTS, ids=name)
@pytest.mark.parametrize(
    "spectra",
    [
        pytest.param(np.where(np.arange(40) % 7, X, 0.1), id="dead pixels"),
        pytest.param(X[:, np.arange(40) % 3], id="duplicate columns of rank 3"),
        pytest.param(np.full_like(X, 0.1), id="constant"),
        pytest.param(np.zeros_like(X), id="dark"),
    ],
)
def test_degenerate_spectra_never_give_nan(estimator, spectra):
    assert np.isfinite(run(fitted(estimator, spectra, Y).export(), np.vstack([spectra, X]))).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("estimator", [*filter(is_regressor, ESTIMATORS + VARIANTS)], ids=name)
def test_a_constant_target_is_predicted(estimator):
    assert_allclose(fitted(estimator, X[:30], np.full(30, 0.1)).predict(X[30:]), 0.1)


@pytest.mark.parametrize("estimator", [*filter(is_classifier, ESTIMATORS + VARIANTS)], ids=name)
def test_a_class_may_be_missing_from_a_fold_but_one_class_is_refused(estimator):
    labels = np.array(["rare", *np.where(np.median(Y) < Y[1:], "high", "low")])
    assert np.isfinite(run(clone(estimator).fit(X, labels).export(), X)).all()
    with pytest.raises(ValueError, match="only one class"):
        clone(estimator).fit(X, ["same"] * len(X))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_an_operation_refuses_an_array_of_another_shape(estimator):
    for operation in fitted(estimator, X, Y).export():
        for key, array in operation.arrays.items():
            if array.size > 1 and operation.name not in ("affine", "take"):
                damaged = Operation(operation.name, {**operation.arrays, key: array[..., None]})
                with pytest.raises((ValueError, TypeError)):
                    run([damaged], X)
