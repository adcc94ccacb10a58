"""Recipes: small TOML files that name the methods of a calibration. Those that ship are here."""
