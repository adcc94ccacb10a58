"""Each study's recipe beside plain PLS, on public data sets and their fixed test rows.

    python -m benchmarks.recipes [FOLDER]

FOLDER holds the data sets, as CSV with a `split` column of cal and test.
"""

import sys
import warnings
from pathlib import Path

from spectraline_data.formats import read
from spectraline_models.compare.comparison import compare
from spectraline_models.recipes.schema import ComparisonPlan, load_recipe

NUMBERS = [
    ("egg_storage", "egg", ["storage_days"]),
    ("tecator", None, ["fat", "moisture", "protein"]),
    ("corn_m5", None, ["moisture", "oil", "protein", "starch"]),
    ("corn_mp5", None, ["moisture", "oil", "protein", "starch"]),
    ("peach_brix", None, ["brix"]),
]
CLASSES = [
    ("strawberry_puree_mir", None, ["label"]),
    ("fresh_meats_mir", "specimen", ["species"]),
    ("olive_oil_mir", "oil", ["country"]),
]


def table(folder, sets, names, figure, style):
    recipes = [load_recipe(n).model_copy(update={"compare": ComparisonPlan()}) for n in names]
    print(f"\n| Data | Target | Test rows | {' | '.join(f'`{name}`' for name in names)} |")
    print("|---" * (3 + len(names)) + "|")
    for name, group, targets in sets:
        comparison = compare(
            read(folder / f"{name}.csv"), targets, recipes, group=group, split="split"
        )
        for summary in comparison.tables:
            rows = {row["Recipe"]: row for row in summary.rows}
            cells = " | ".join(format(rows[recipe][figure], style) for recipe in names)
            print(f"| {name} | {summary.target} | {rows['pls']['n']} | {cells} |", flush=True)


def main():
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else beside
    if not folder.is_dir():
        sys.exit(f"There is no folder {folder}; name the one that holds the data sets.")
    warnings.simplefilter("ignore")
    print("RMSEP in each target's unit, and then accuracy in percent.")
    table(folder, NUMBERS, ["pls", "egg", "steak", "cherry", "sausage"], "RMSEP", "#.3g")
    table(folder, CLASSES, ["pls", "egg", "steak", "pork"], "Accuracy %", ".1f")


if __name__ == "__main__":
    main()
