"""Push-broom cameras: from counts to reflectance, to objects, to their mean spectra.

A frame is one line across the belt, and frames stack to shape (lines, samples, bands) in whatever
memory order the camera wrote. What a running line needs uses NumPy alone.
"""
