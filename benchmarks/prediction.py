"""One spectrum's prediction beside a scikit-learn pipeline that does the same work.

    python -m benchmarks.prediction

"Chain" is the exported operations, which is the work that the pipeline does. "Whole model" runs
a model file's three stages: it also checks the spectrum, computes the outlier gates, and rounds
to float32 between stages. Every spectrum is simulated.
"""

import time
from functools import partial

import numpy as np
from chemotools.feature_selection import IndexSelector
from chemotools.scatter import StandardNormalVariate
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from spectraline_models.recipes.schema import Recipe
from spectraline_models.training.pipeline import train
from spectraline_schemas.spectra import Spectra
from tests.support.planted import smooth_spectra


def snv_bands_pls(X, y):
    recipe = {
        "pretreatments": ["snv"],
        "selectors": [{"method": "loadings", "n_bands": 39}],
        "learner": {"method": "pls", "n_components": 10},
    }

    def peer(links):
        bands = links[1].estimator.bands_
        return make_pipeline(
            StandardNormalVariate(), IndexSelector(bands), PLSRegression(10, scale=False)
        )

    return X, y, recipe, peer


def pca_svc(X, y):
    labels = np.array(["PSE", "normal", "DFD"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
    recipe = {"selectors": [{"method": "pca", "n_components": 13}], "learner": "svc"}
    return X, labels.astype(object), recipe, lambda _: make_pipeline(PCA(13), SVC())


def gbdt(X, y):
    recipe = {"selectors": [{"method": "pca", "n_components": 5}], "learner": "gbdt"}
    trees = GradientBoostingRegressor(n_estimators=2000)
    # The peer's slow training is no part of this, and the time of a walk does not depend on it.
    return (
        X,
        y,
        recipe,
        lambda _: make_pipeline(PCA(5), trees.set_params(subsample=200 / max(len(X), 200))),
    )


CHAINS = [
    ("SNV, bands, PLS", 169, 500, 50, snv_bands_pls),
    ("PCA, SVC", 86, 512, 15, pca_svc),
    ("PCA, 2,000 trees", 450, 128, 10, gbdt),
]


def microseconds(function, rows):
    """The median over passes through the rows, one row a call."""
    passes = []
    while sum(passes) < 0.4:
        start = time.perf_counter()
        for row in rows:
            function(row)
        passes.append(time.perf_counter() - start)
    return float(np.median(passes)) / len(rows) * 1e6


def run_chain(functions, values):
    for function in functions:
        values = function(values)
    return values


def table(scale):
    print(f"\n{scale} × the studies' training rows. Microseconds for one spectrum.\n")
    print("| Chain | Rows × bands | scikit-learn | Chain | Ratio | Goal | Whole model | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for title, n_rows, n_bands, goal, job in CHAINS:
        spectra, target = smooth_spectra(n_rows * scale + 50, n_bands)
        rows = list(spectra[:50, None])
        X, y, recipe, make_peer = job(spectra[50:], target[50:])
        data = Spectra(
            np.arange(n_bands) + 500.0, X, list(map(str, range(len(X)))), columns={"y": y}
        )
        training = train(data, ["y"], Recipe.model_validate(recipe))
        fit = training.assessments[0].fit
        functions = [step.operation.build() for step in fit.steps("y")]
        peer = microseconds(make_peer(fit.links).fit(X, y).predict, rows)
        chain = microseconds(partial(run_chain, functions), rows)
        whole = microseconds(training.model.run_all, [row.astype(np.float32) for row in rows])
        print(
            f"| {title} | {len(X):,} × {n_bands} | {peer:.0f} | {chain:.1f} | {peer / chain:.0f}× "
            f"| {goal}× | {whole:.1f} | {peer / whole:.0f}× |",
            flush=True,
        )


def main(scales=(1, 10)):
    with threadpool_limits(1):
        for scale in scales:
            table(scale)


if __name__ == "__main__":
    main()
