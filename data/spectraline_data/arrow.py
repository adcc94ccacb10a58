"""Keeping pyarrow light."""

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("This process does without pandas.", name=name)


def do_without_pandas() -> None:
    """For a process that needs none. If it is installed, pyarrow and DuckDB import it unasked."""
    sys.meta_path.insert(0, _NoPandas())
