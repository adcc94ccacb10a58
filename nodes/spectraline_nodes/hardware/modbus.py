"""A PLC's holding registers, over Modbus TCP."""

import logging
import struct
from collections.abc import Callable
from typing import Any

from spectraline_nodes.hardware.extras import needs_extra
from spectraline_schemas.line.wiring import ModbusLink

with needs_extra("modbus"):
    from pymodbus import ModbusException
    from pymodbus.client import ModbusTcpClient
    from pymodbus.pdu import ModbusPdu, PDUexception

# The register map, as offsets from the line file's `address`. docs/plc.md describes it.
HEARTBEAT = 0
CLOCK_ECHO_REFUSED = 1
TRIGGER_COUNT_ITEM = 5
COMMANDS = 10

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # Its errors become alarms.


class Registers:
    """Reads and writes by `struct` layout, high word first. Any failure is a ConnectionError."""

    def __init__(self, link: ModbusLink) -> None:
        self.name = f"{link.host}:{link.port}"
        self._link = link
        # A retry would repeat a write.
        self._client = ModbusTcpClient(
            link.host, port=link.port, timeout=link.timeout_ms / 1000, retries=0
        )
        # A plain socket. Going through pymodbus's own thread takes over twice the CPU.
        self._client._run_async = False

    def read(self, offset: int, layout: str) -> tuple[int, ...]:
        count = struct.calcsize(f">{layout}") // 2
        words = self._ask(self._client.read_holding_registers, offset, count=count).registers
        if len(words) != count:
            raise ConnectionError(f"it sent {len(words)} registers for {count}")
        return struct.unpack(f">{layout}", struct.pack(f">{count}H", *words))

    def write(self, offset: int, layout: str, *values: int) -> None:
        words = [word for (word,) in struct.iter_unpack(">H", struct.pack(f">{layout}", *values))]
        self._ask(self._client.write_registers, offset, values=words)

    def close(self) -> None:
        self._client.close()

    def _ask(self, request: Callable[..., ModbusPdu], offset: int, **arguments: Any) -> ModbusPdu:
        address = self._link.address + offset
        try:
            reply = request(address, device_id=self._link.device_id, **arguments)
        except ModbusException, OSError:
            self.close()  # An answer may still be on its way.
            raise ConnectionError("it does not answer; check its power and cable") from None
        if isinstance(reply, PDUexception):
            raise ConnectionError(
                f"it refused the registers from {address} with exception {reply.exception_code}; "
                "check `address` (register 40001 is address 0) and `device_id`"
            )
        return reply
