"""Chemometrics: estimators that learn, and a NumPy runtime that predicts."""
