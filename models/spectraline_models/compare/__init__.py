"""Recipes and their alternatives side by side, on one split of one data set."""
