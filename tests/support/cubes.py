"""Simulated cubes, and models of them that are made without the training pipeline."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from spectraline_data.imaging.envi_writer import write_envi
from spectraline_data.simulate.cubes import sausage_reflectance
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import chain
from spectraline_models.training.gates import fit_gate
from spectraline_schemas.manifest import NumericTarget

GRADES = "good<4,fair<6,spoiled"


def save_cube(path, values, axis=None, interleave="bil", **fields):
    fields = {name.replace("_", " "): value for name, value in fields.items()}
    if axis is not None:
        fields["wavelength"] = list(axis)
    write_envi(path, [values], values.shape, values.dtype, interleave, fields)
    return path


def snv(X):
    return (X - X.mean(axis=-1, keepdims=True)) / X.std(axis=-1, ddof=1, keepdims=True)


def snv_pls(wavelengths_nm, quantity="reflectance"):
    """A model of nearly noiseless mean spectra, and the scikit-learn PLS within it."""
    random = np.random.default_rng(1)
    tvc = random.uniform(2, 8, 120)
    X = sausage_reflectance(wavelengths_nm, tvc, random.uniform(0.2, 0.4, 120))
    X = X * random.uniform(0.82, 0.88, (120, 1)) + random.normal(0, 5e-4, X.shape)
    pls = PLSRegression(3, scale=False).fit(snv(X), tvc)
    offset = pls.predict(np.zeros((1, X.shape[1])))
    affine = Operation("affine", {"weights": pls.coef_.T, "offset": offset})
    steps = chain({"preprocess": [Operation("snv", {})], "classifier": [affine]}, "y")
    steps += chain({"preprocess": [fit_gate(X)]}, "gate")
    targets = [NumericTarget(name="tvc", output="y", half_width=0.05)]
    fields = {"gates": ["gate"], "grades": GRADES, "quantity": quantity}
    return Model.from_steps(wavelengths_nm, steps, targets, **fields), pls
