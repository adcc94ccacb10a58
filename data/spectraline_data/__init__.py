"""Files of spectra, the archive, cubes and simulated data."""
