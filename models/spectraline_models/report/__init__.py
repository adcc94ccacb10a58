"""Self-contained HTML reports of a training run, and of a comparison of methods."""

from spectraline_models.report.comparison import write_comparison_report
from spectraline_models.report.training import write_training_report

__all__ = ["write_comparison_report", "write_training_report"]
