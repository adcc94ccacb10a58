"""Features computed from spectra, each a scikit-learn transformer in a module of its own."""
