"""`auto` and `pls` on public data: error, intervals, gates, transfer and shuffled targets.

    python -m benchmarks.accuracy [FOLDER] [--effort low|normal|high] [--shuffled | --resplit]

FOLDER holds the data sets, as CSV with a `split` column of cal and test, and `baselines.csv`:
the test scores of scikit-learn's PLS, tuned over six pretreatments and 20 components.
"""

import argparse
import csv
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from spectraline_data.formats import read
from spectraline_models.training.options import Options
from spectraline_models.training.pipeline import train
from spectraline_models.upkeep.transfer import transfer
from spectraline_models.validate.merit import rmse
from tests.support.spoilt import FAULTS

LOWEST_RATIO = 0.2
"""So that one nearly exact target cannot carry the mean."""
SPLITS = 12
CORN_TARGETS = ["moisture", "oil", "protein", "starch"]
RECIPES = ["auto", "pls", "egg", "steak", "cherry", "sausage"]
"""Those that predict numbers."""


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def rows_of(spectra, word):
    return spectra.take(spectra.column("split") == word)


def score(folder, baseline, effort):
    """For each recipe: its model, its predictions of the test rows, and its training time."""
    spectra = read(folder / baseline["file"])
    options = Options(group=baseline["group"] or None, effort=effort)
    calibration, test = rows_of(spectra, "cal"), rows_of(spectra, "test")
    results = {}
    for recipe in ("pls", "auto"):
        start = time.perf_counter()
        model = train(calibration, [baseline["target"]], recipe, options).model
        results[recipe] = model, model.predict(test), time.perf_counter() - start
    return test, results


def read_baselines(folder):
    with (folder / "baselines.csv").open() as stream:
        # corn_mp6 is the samples of corn_mp5 again, on a like instrument.
        return [line for line in csv.DictReader(stream) if "mp6" not in line["file"]]


def accuracy(folder, effort):
    """Print the tables of errors, intervals and gates. Return the models of corn."""
    heading("Data", "Target", "Test rows", "Baseline", "`pls`", "`auto`", "Ratio", "Seconds")
    ratios, covered, models, tests = {"pls": [], "auto": []}, {"pls": [], "auto": []}, {}, {}
    for baseline in read_baselines(folder):
        name, target = baseline["file"].removesuffix(".csv"), baseline["target"]
        test, results = score(folder, baseline, effort)
        truth, expected = test.column(target), float(baseline["baseline"])
        cells = [f"{expected:#.3g}" if baseline["metric"] == "rmsep" else f"{expected:.1%}"]
        for recipe, (model, predictions, _) in results.items():
            models[name, target, recipe], tests[name] = model, (model, test)
            predicted = predictions.targets[target]
            if baseline["metric"] == "rmsep":
                cells.append(f"{rmse(truth, predicted.value):#.3g}")
                ratios[recipe].append(rmse(truth, predicted.value) / expected)
                covered[recipe] += list((predicted.low <= truth) & (truth <= predicted.high))
            else:
                cells.append(f"{np.mean(truth == predicted.label):.1%}")
        ratio = f"{ratios['auto'][-1]:.2f}" if baseline["metric"] == "rmsep" else ""
        row(name, target, len(test), *cells, ratio, f"{results['auto'][2]:.1f}")

    heading("Recipe", "RMSEP / baseline, geometric mean", "Worst", "Test rows within the interval")
    for recipe, found in ratios.items():
        mean, share = gmean(np.maximum(found, LOWEST_RATIO)), np.mean(covered[recipe])
        held = f"{share:.1%} of {len(covered[recipe])}"
        row(f"`{recipe}`", f"{mean:.3f}", f"{max(found):.2f}", held)
    gates(tests.values())
    return models


def gates(tests):
    heading("Test spectra", "Flagged by the gates")
    random = np.random.default_rng(0)
    for name, spoil in {"as measured": lambda X, _: X, **FAULTS}.items():
        statuses = [s for m, test in tests for s in m.predict(spoil(test.values, random)).status]
        row(name, f"{1 - statuses.count('ok') / len(statuses):.1%} of {len(statuses)}")


def transfers(folder, models):
    """From corn_m5 to corn_mp5, with 15 standards from the calibration rows."""
    first, second = (read(folder / f"corn_{name}.csv") for name in ("m5", "mp5"))
    standards, test = [rows_of(first, "cal"), rows_of(second, "cal")], rows_of(second, "test")
    heading("Recipe", "Target", "Trained on mp5", "Not moved", "PDS", "Ratio", "DS", "Ratio")
    for recipe in ("auto", "pls"):
        for target in CORN_TARGETS:
            native, parent = (models[name, target, recipe] for name in ("corn_mp5", "corn_m5"))
            moved = [transfer(parent, *standards, method, 15) for method in ("pds", "ds")]
            own, unmoved, *errors = (
                rmse(test.column(target), model.predict(test).targets[target].value)
                for model in (native, parent, *moved)
            )
            cells = [cell for error in errors for cell in (f"{error:#.3g}", f"{error / own:.2f}")]
            row(f"`{recipe}`", target, f"{own:#.3g}", f"{unmoved:#.3g}", *cells)


def shuffled(folder):
    """What `train` reports when there is nothing to find."""
    spectra = rows_of(read(folder / "corn_m5.csv"), "cal")
    moisture = np.random.default_rng(0).permutation(spectra.column("moisture"))
    spectra = replace(spectra, columns={"moisture": moisture})
    heading("Recipe", "Reported R², with the lab values shuffled")
    for recipe in RECIPES:
        figures = train(spectra, ["moisture"], recipe).model.manifest.targets[0].figures
        row(f"`{recipe}`", f"{figures['r2']:.2f}")
    halves = Options(grades=f"wet>{np.median(moisture)},dry")
    figures = train(spectra, ["moisture"], "pork", halves).model.manifest.targets[0].figures
    row("`pork`", f"{figures['accuracy']:.0%} right, of two equal classes")


def resplit(folder, effort):
    """How much one split's ratio owes to chance, from the calibration rows alone."""
    heading("Data", "Target", "`auto` over `pls`: geometric mean", "Range", "Splits over 1.15")
    everything = []
    for baseline in (line for line in read_baselines(folder) if line["metric"] == "rmsep"):
        spectra, target = rows_of(read(folder / baseline["file"]), "cal"), baseline["target"]
        options = Options(group=baseline["group"] or None, effort=effort, split="random")
        ratios = []
        for seed in range(SPLITS):
            models = [
                train(spectra, [target], r, replace(options, seed=seed)).model for r in RECIPES[:2]
            ]
            auto, pls = (model.manifest.targets[0].figures["rmse"] for model in models)
            ratios.append(auto / pls)
        everything += ratios
        row(baseline["file"].removesuffix(".csv"), target, *spread_of(ratios))
    row("All", "", *spread_of(everything))


def spread_of(ratios):
    mean, over = gmean(np.maximum(ratios, LOWEST_RATIO)), sum(ratio > 1.15 for ratio in ratios)
    return f"{mean:.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}", f"{over} of {len(ratios)}"


def main():
    parser = argparse.ArgumentParser()
    beside = Path(__file__).parents[2] / "shared" / "data"
    parser.add_argument("folder", nargs="?", type=Path, default=beside)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--shuffled", action="store_true", help="only the shuffled targets")
    parser.add_argument("--resplit", action="store_true", help="only other splits of cal")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"there is no folder {arguments.folder}; name the one with the data sets")
    if arguments.shuffled:
        shuffled(arguments.folder)
    elif arguments.resplit:
        resplit(arguments.folder, arguments.effort)
    else:
        transfers(arguments.folder, accuracy(arguments.folder, arguments.effort))


if __name__ == "__main__":
    main()
