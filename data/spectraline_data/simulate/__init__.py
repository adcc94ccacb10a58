"""Simulated food, for demonstrations and tests."""
