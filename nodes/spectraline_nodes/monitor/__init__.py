"""Drift alarms and Prometheus metrics."""
