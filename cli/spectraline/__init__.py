"""Grade food on a moving line from its spectrum."""

from spectraline.api import load_model, open_archive, read, train

__all__ = ["load_model", "open_archive", "read", "train"]
