"""Which files of a watched folder have been taken. The files themselves are never touched."""

import os
import sqlite3
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    size: int
    modified_ns: int
    spectra: int = 0
    digest: str = ""
    """Of those spectra, by which a file that has grown is told from one that was overwritten."""


class Ledger:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, autocommit=True, check_same_thread=False)
        self._database.executescript(
            "pragma journal_mode = wal; pragma synchronous = normal; pragma user_version = 1;"
            "create table if not exists taken(name primary key, size, modified_ns, spectra, digest)"
        )

    def load(self, name: str) -> Entry:
        query = "select * from taken where name = ?"
        row = self._database.execute(query, [os.fsencode(name)]).fetchone()
        return Entry(*row[1:]) if row else Entry(-1, -1)

    def save(self, name: str, entry: Entry) -> None:
        self._database.execute(
            "replace into taken values (?, ?, ?, ?, ?)", (os.fsencode(name), *entry)
        )
