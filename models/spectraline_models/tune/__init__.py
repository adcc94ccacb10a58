"""Searches for the lowest value of a function in a box: a grid and four populations."""
