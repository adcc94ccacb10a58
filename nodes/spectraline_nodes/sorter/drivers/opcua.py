"""A PLC that serves OPC UA."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from spectraline_nodes.hardware.extras import needs_extra
from spectraline_nodes.sorter.driver import Actuator, Gate
from spectraline_nodes.sorter.plc import Answer, Block, PlcActuator
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.actuators import Opcua

with needs_extra("opcua"):
    from asyncua import ua
    from asyncua.client.client import Client
    from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
    from asyncua.ua.uaerrors import UaError
    from cryptography import x509

WRITTEN = {
    "Heartbeat": ua.VariantType.UInt16,
    "ByEncoder": ua.VariantType.UInt16,
    "PulseMs": ua.VariantType.UInt16,
    "Count": ua.VariantType.UInt16,
    "Item": ua.VariantType.UInt32,
    "Outlet": ua.VariantType.UInt16,
    "DueMs": ua.VariantType.UInt32,
    "Sequence": ua.VariantType.UInt16,
}
READ = ("ClockMs", "Echo", "Refused")
CONNECT_S = 3
SESSION_MS = 10_000
"""A PLC has few sessions, so a lost one must lapse soon."""

logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # Its errors become alarms.


class OpcuaConnection:
    def __init__(self, settings: Opcua) -> None:
        self.name, self._settings = settings.url, settings
        try:
            self._ids = {
                name: ua.NodeId.from_string(settings.nodes.replace("{}", name))
                for name in (*WRITTEN, *READ)
            }
        except UaError:
            raise InputError("Write the sorter's `nodes` like ns=2;s=Spectraline.{}") from None
        if settings.user and settings.password_env not in os.environ:
            raise InputError(f"Put the password of {settings.user} in {settings.password_env}.")
        self._runner = asyncio.Runner()
        self._client: Any = None

    def answer(self) -> Answer:
        results = self._run(lambda: self._client.read_attributes(self._nodes(*READ)))
        for name, result in zip(READ, results, strict=True):
            self._check(name, result.StatusCode)
            if not isinstance(result.Value.Value, int):
                raise ConnectionError(f"{self._ids[name].to_string()} must be a whole number")
        return Answer(*(result.Value.Value for result in results))

    def write_heartbeat(self, count: int) -> None:
        self._write(Heartbeat=count)

    def write_block(self, block: Block) -> None:
        items, outlets, dues_ms = map(list, zip(*block.slots, strict=True))
        self._write(
            ByEncoder=int(block.by_encoder),
            PulseMs=block.pulse_ms,
            Count=len(block.commands),
            Item=items,
            Outlet=outlets,
            DueMs=dues_ms,
        )
        self._write(Sequence=block.sequence)  # A server may apply one request in any order.

    def close(self) -> None:
        if client := self._client:
            with suppress(ConnectionError):
                self._run(client.disconnect)
            client.disconnect_socket()
        self._runner.close()
        self._runner, self._client = asyncio.Runner(), None

    def _write(self, **values: int | list[int]) -> None:
        # The exact type and no timestamp: servers refuse anything else.
        data = [ua.DataValue(ua.Variant(value, WRITTEN[name])) for name, value in values.items()]
        results = self._run(lambda: self._client.try_write_data_values(self._nodes(*values), data))
        for name, status in zip(values, results, strict=True):
            self._check(name, status)

    def _nodes(self, *names: str) -> list[Any]:
        return [self._client.get_node(self._ids[name]) for name in names]

    def _check(self, name: str, status: Any) -> None:
        if not status.is_good():
            node = self._ids[name].to_string()
            raise ConnectionError(f"{node} gave {status.name}; check `nodes`, its type and access")

    def _run(self, request: Callable[[], Awaitable[Any]]) -> Any:
        async def connected() -> Any:
            if self._client is None:
                await asyncio.wait_for(self._connect(), CONNECT_S)
            return await asyncio.wait_for(request(), self._settings.timeout_ms / 1000)

        try:
            return self._runner.run(connected())
        except TimeoutError, ConnectionError:
            raise ConnectionError("it does not answer; check its power and cable") from None
        except Exception as error:
            raise ConnectionError(str(error).rstrip(".")) from None

    async def _connect(self) -> None:
        settings = self._settings
        self._client = client = Client(settings.url, timeout=CONNECT_S)
        client.session_timeout = SESSION_MS
        if settings.certificate and settings.private_key:
            await client.set_security(
                SecurityPolicyBasic256Sha256,
                settings.certificate,
                settings.private_key,
                server_certificate=settings.server_certificate,
            )
            # A server refuses a client whose name is not the one in its certificate.
            own = client.security_policy.host_certificate or b""
            extensions = x509.load_der_x509_certificate(own).extensions
            names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            client.application_uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
        if settings.user:
            client.set_user(settings.user)
            client.set_password(os.environ[settings.password_env])
        await client.connect()


def create(settings: Opcua, gate: Gate) -> Actuator:
    return PlcActuator(settings, gate, OpcuaConnection(settings))
