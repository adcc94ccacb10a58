"""An actuator that moves nothing, and writes one line an action: stream, sequence, outlet."""

from collections.abc import Sequence

from spectraline_nodes.sorter.driver import Action, Gate
from spectraline_schemas.line.sorters import Log

KEPT_BYTES = 16 << 20


class LogActuator:
    def __init__(self, settings: Log, gate: Gate) -> None:
        self._gate, self._rotates = gate, settings.file is None
        self._path = settings.file or gate.folder / "actions.log"
        self._file = self._path.open("ab", buffering=0)

    def act(self, actions: Sequence[Action]) -> None:
        lines = "".join([f"{a.stream} {a.sequence} {a.outlet}\n" for a in actions]).encode()
        try:
            written = self._file.write(lines) == len(lines)
        except OSError:
            written = False
        self._gate.confirm(actions, written)

    def beat(self) -> None:
        if self._rotates and self._file.tell() > KEPT_BYTES:
            self._file.close()
            self._path.replace(self._path.with_suffix(".old"))
            self._file = self._path.open("ab", buffering=0)

    def close(self) -> None:
        self._file.close()


create = LogActuator
