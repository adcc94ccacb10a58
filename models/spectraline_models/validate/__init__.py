"""Splits, folds, reference values and figures of merit."""
