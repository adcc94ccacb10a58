"""A plug-in: how deep is each egg's dip at haemoglobin's band, near 577 nm?"""

import numpy as np

from spectraline.plugin import Plugin, Spectrum

LIMIT = 0.8  # For illustration; find your own from candled eggs.
plugin = Plugin()


@plugin.on_spectrum
def blood_value(egg: Spectrum) -> dict[str, float | bool]:
    signal = egg.values
    if egg.dark is not None and egg.white is not None:
        signal = (signal - egg.dark) / (egg.white - egg.dark)
    band, shoulder = np.interp([577, 610], egg.axis, signal)
    return {"ratio": band / shoulder, "suspect": band / shoulder < LIMIT}


plugin.run()
