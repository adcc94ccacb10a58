"""Write eggs.csv (simulated eggs) and eggs.model, trained on them, into the current folder."""

from pathlib import Path

import spectraline
from spectraline_data.formats.writing import write
from spectraline_data.simulate.eggs import EggBench

eggs = EggBench(seed=0).calibration(200)
write(Path("eggs.csv"), eggs)
spectraline.train(eggs, "haugh", recipe="pls", grades="haugh").save("eggs.model")
