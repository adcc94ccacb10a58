"""The five studies' recipes with short searches, and simulated data to compare them on."""

import re
import tomllib
from functools import cache

import numpy as np

from spectraline_models.compare.comparison import compare
from spectraline_models.recipes.schema import Recipe, recipe_path
from tests.support.calibrations import table
from tests.support.planted import smooth_spectra

GRADES = "AA>=12,A>=11,B"
SHORTER = {
    r"n_iterations = [\d_]+": "n_iterations = 4",
    r"n_runs = \d+": "n_runs = 8",
    r"repeats = 50": "repeats = 3",
    r"n_trees = (\d\d)00": r"n_trees = \1",
    r'"vcpa", n_subsets.*14': '"vcpa"',
    r'(vcpa")': r"\1, n_subsets = 60, n_rounds = 3, n_survivors = 5",
    r'"sipls"(?=\])': '{ method = "sipls", n_combined = 2 }',
    r"n_combined = 4": "n_combined = 2",
    r'"grid"': '{ method = "grid", step = 7 }',
    r"(?m)^folds = 10": "folds = 2",
    r"n_modes = 9": "n_modes = 3",
}


def shortened(name):
    text = recipe_path(name).read_text("utf-8")
    for pattern, replacement in SHORTER.items():
        text = re.sub(pattern, replacement, text)
    return Recipe.model_validate(tomllib.loads(text) | {"name": name})


def samples(n_rows=60, n_bands=100):
    X, level = smooth_spectra(n_rows, n_bands)
    return table(X, level=level, day=np.arange(n_rows) % 5 * 2)


@cache
def compared(name):
    grades = GRADES if name in ("egg", "pork") else None
    return compare(samples(), ["level"], [shortened(name)], grades=grades)
