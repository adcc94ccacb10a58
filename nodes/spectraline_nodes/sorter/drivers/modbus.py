"""A PLC that serves Modbus TCP."""

from itertools import chain

from spectraline_nodes.hardware.modbus import CLOCK_ECHO_REFUSED, COMMANDS, HEARTBEAT, Registers
from spectraline_nodes.sorter.driver import Actuator, Gate
from spectraline_nodes.sorter.plc import SLOTS, Answer, Block, PlcActuator
from spectraline_schemas.line.actuators import Modbus


class ModbusConnection(Registers):
    def answer(self) -> Answer:
        return Answer(*self.read(CLOCK_ECHO_REFUSED, "IHH"))

    def write_heartbeat(self, count: int) -> None:
        self.write(HEARTBEAT, "H", count)

    def write_block(self, block: Block) -> None:
        head = (block.by_encoder, block.pulse_ms, len(block.commands))
        self.write(COMMANDS, f"HHH{'IHI' * SLOTS}H", *head, *chain(*block.slots), block.sequence)


def create(settings: Modbus, gate: Gate) -> Actuator:
    return PlcActuator(settings, gate, ModbusConnection(settings))
