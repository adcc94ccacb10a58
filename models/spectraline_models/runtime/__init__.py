"""Prediction with NumPy alone, shared by `predict`, `map` and the line."""
