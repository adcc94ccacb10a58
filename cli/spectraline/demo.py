"""The demo: a model trained on simulated eggs, and a line that sorts more of them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.live import Live
from rich.text import Text

from spectraline import trial
from spectraline_data.simulate.eggs import EggBench
from spectraline_models.training.options import Options
from spectraline_models.training.pipeline import train
from spectraline_nodes.console.server import listen

LAB_EGGS = 400
TRAVEL_MS = 1000


def run_demo(items: int | None, rate: float, port: int | None, archive: Path | None) -> str:
    """Returns a summary of what was sorted."""
    if port is not None:
        listen("127.0.0.1", port).close()  # A port that is taken is refused before any work.
    screen = Console(stderr=True, highlight=False)
    screen.print(f"Training on {LAB_EGGS} simulated eggs. Nothing in this demo is a measurement.")
    eggs = EggBench(seed=0).calibration(LAB_EGGS)
    model = train(eggs, ["haugh"], "pls", Options(grades="haugh")).model
    error = model.manifest.targets[0].figures["rmse"]
    screen.print(f"Cross-validated error: {error:.1f} Haugh units. Grades: {model.manifest.grades}")
    if port is not None:
        screen.print(f"The console is at http://127.0.0.1:{port}")
    screen.print("Sorting simulated eggs. Press Ctrl-C to stop.")
    with (
        TemporaryDirectory(prefix="spectraline-") as scratch,
        Live(console=screen, transient=True, auto_refresh=False) as live,
    ):
        line_file = trial.write_line(
            Path(scratch),
            model,
            {"kind": "simulator", "rate": rate, "items": items, "seed": 1},
            TRAVEL_MS,
            line="simulated-eggs",
            archive=archive and str(archive.absolute()),
            console=None if port is None else {"port": port},
            monitor=None if port is None else {},
        )
        tally = trial.run_trial(
            line_file, items, lambda tally: live.update(Text(tally.summary()), refresh=True)
        )
    return f"Simulated eggs: {tally.summary()}"
