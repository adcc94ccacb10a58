"""Keeping a model in service: check it, adjust it, and move it to another instrument."""
