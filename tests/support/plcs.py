"""A simulated PLC that follows docs/plc.md, behind real Modbus and OPC UA servers on loopback."""

import asyncio
import threading
import time
from contextlib import asynccontextmanager
from typing import NamedTuple

from tests.support.lines import free_port


class Accepted(NamedTuple):
    item: int
    outlet: int
    due_s: float
    """On this machine's monotonic clock."""
    pulse_ms: int
    by_encoder: bool


class Plc:
    """Each subclass gives `server`, whose context reads and writes the variables by name."""

    def __init__(self, clock_ms=0, scan_s=0.005, **variables):
        self.port, self.scan_s = free_port(), scan_s
        self.zero_s = time.monotonic() - clock_ms / 1000
        self.variables = {"Echo": 0, "Refused": 0, "TriggerCount": 0, "TriggerItem": 0} | variables
        self.running, self.echoes = True, True
        self.accepted, self.heartbeats, self.refuses = [], [], set()
        self.numbered, self._arrivals = set(), []

    def __enter__(self):
        self._ready, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()
        assert self._ready.wait(120)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def trigger(self, item, pulses=1, arrive=lambda: None):
        """`arrive` puts the item in view, in the same scan."""
        self.numbered.add(item)
        self._arrivals.append((item, pulses, arrive))

    def scan(self, block):
        while self._arrivals:
            item, pulses, arrive = self._arrivals.pop(0)
            arrive()
            count = (self.variables["TriggerCount"] + pulses) % 2**16
            self.variables |= {"TriggerCount": count, "TriggerItem": item}
        clock_ms = int((time.monotonic() - self.zero_s) * 1000)
        if self.heartbeats[-1:] != [block["Heartbeat"]]:
            self.heartbeats.append(block["Heartbeat"])
        if self.echoes and block["Sequence"] not in (0, self._state["Echo"]):
            self._state.update(Echo=block["Sequence"], Refused=0)
            for slot in range(block["Count"]):
                ahead_ms = (block["DueMs"][slot] - clock_ms + 2**31) % 2**32 - 2**31
                item, outlet = block["Item"][slot], block["Outlet"][slot]
                by_encoder = bool(block["ByEncoder"])
                known = item in self.numbered if by_encoder else ahead_ms >= 0
                if known and outlet not in self.refuses:
                    due_s = self.zero_s + (clock_ms + ahead_ms) / 1000
                    self.accepted.append(
                        Accepted(item, outlet, due_s, block["PulseMs"], by_encoder)
                    )
                else:
                    self._state["Refused"] |= 1 << slot
        return self.variables | self._state | {"ClockMs": clock_ms % 2**32}

    async def _serve(self):
        self._state = {name: self.variables[name] for name in ("Echo", "Refused")}
        async with self.server() as (read, write):
            while not self._stop.is_set():
                if self.running:
                    await write(self.scan(await read()))
                self._ready.set()
                await asyncio.sleep(self.scan_s)


class ModbusPlc(Plc):
    ADDRESS = 100

    @property
    def settings(self):
        return {"kind": "modbus", "host": "127.0.0.1", "port": self.port, "address": self.ADDRESS}

    @asynccontextmanager
    async def server(self):
        from pymodbus.server import ModbusTcpServer
        from pymodbus.simulator import DataType, SimData, SimDevice

        registers = SimData(self.ADDRESS, count=54, values=0, datatype=DataType.REGISTERS)
        server = ModbusTcpServer(SimDevice(1, [registers]), address=("127.0.0.1", self.port))

        async def read():
            words = await server.async_getValues(1, 3, self.ADDRESS, 54)
            slots = [words[13 + 5 * slot :] for slot in range(8)]
            places = {"Heartbeat": 0, "ByEncoder": 10, "PulseMs": 11, "Count": 12, "Sequence": 53}
            return {name: words[place] for name, place in places.items()} | {
                "Item": [slot[0] << 16 | slot[1] for slot in slots],
                "Outlet": [slot[2] for slot in slots],
                "DueMs": [slot[3] << 16 | slot[4] for slot in slots],
            }

        async def write(values):
            words = [*divmod(values["ClockMs"], 2**16), values["Echo"], values["Refused"]]
            words += [values["TriggerCount"], *divmod(values["TriggerItem"], 2**16)]
            await server.async_setValues(1, 16, self.ADDRESS + 1, words)

        await write(self.variables | {"ClockMs": int((time.monotonic() - self.zero_s) * 1000)})
        await server.serve_forever(background=True)
        yield read, write
        await server.shutdown()


class OpcuaPlc(Plc):
    security = None
    """The server's certificate and key, then the one user's name and password."""

    @property
    def settings(self):
        return {"kind": "opcua", "url": f"opc.tcp://127.0.0.1:{self.port}"}

    @asynccontextmanager
    async def server(self):
        from asyncua import Server, ua

        server = Server(user_manager=self if self.security else None)
        await server.init()
        server.set_endpoint(self.settings["url"])
        policy = ua.SecurityPolicyType.NoSecurity
        if self.security:
            policy = ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt
            await server.load_certificate(self.security[0])
            await server.load_private_key(self.security[1])
        server.set_security_policy([policy])
        space = await server.register_namespace("urn:plc")
        written = ("Heartbeat", "ByEncoder", "PulseMs", "Count", "Item", "Outlet", "DueMs")
        nodes, types = {}, {}
        for name in (*written, "Sequence", "Refused", "Echo", "ClockMs"):
            wide = name in ("Item", "DueMs", "ClockMs")
            types[name] = ua.VariantType.UInt32 if wide else ua.VariantType.UInt16
            value = [0] * 8 if name in ("Item", "Outlet", "DueMs") else 0
            nodes[name] = await server.nodes.objects.add_variable_with_id(
                ua.NodeId(f"Spectraline.{name}", space),
                ua.QualifiedName(name, space),
                ua.Variant(value, types[name]),
            )
            await nodes[name].set_writable()

        async def read():
            return {name: await nodes[name].read_value() for name in ("Sequence", *written)}

        async def write(values):
            for name in ("Refused", "Echo", "ClockMs"):
                await nodes[name].write_value(values[name], types[name])

        await write(self.variables | {"ClockMs": int((time.monotonic() - self.zero_s) * 1000)})
        async with server:
            yield read, write

    def get_user(self, _server, username=None, password=None, certificate=None):
        from asyncua.crypto.permission_rules import User, UserRole

        is_channel = username is None and certificate
        return (
            User(UserRole.User) if is_channel or (username, password) == self.security[2:] else None
        )
