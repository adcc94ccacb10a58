"""How a process proves itself to the broker, and checks that the broker is the right one."""

import hmac
import os
import ssl
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from spectraline_nodes.loopback import is_loopback
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Line

USERNAME = "SPECTRALINE_BROKER_USERNAME"
PASSWORD = "SPECTRALINE_BROKER_PASSWORD"
PASSWORD_FILE = "SPECTRALINE_BROKER_PASSWORD_FILE"
CA_FILE = "SPECTRALINE_BROKER_CA_FILE"
AUTHORITY = "ca.crt"
ONE_ACCOUNT_EACH = ("instrument", "sorter", "device", "plugin")
"""The other nodes share one among their replicas."""


def account_name(line: Line, node: str, instance: str = "all") -> str:
    return f"{line.line}.{node}" + (f".{instance}" if node in ONE_ACCOUNT_EACH else "")


def password_file(line: Line, account: str) -> Path:
    return line.secrets / f"{account}.password"


def read_password(path: Path) -> str:
    try:
        password = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
    else:
        if password:
            return password
        why = "the file is empty"
    raise InputError(
        f"Cannot read the broker's password from {path}: {why}. `spectraline secure` writes "
        "this file; copy it to this machine, for the user who runs this command."
    )


def variables(line: Line, account: str) -> dict[str, str]:
    """An account's part of the secrets folder, as environment variables."""
    if urlsplit(line.broker or "").scheme != "mqtts" or not line.secrets.is_dir():
        return {}
    found = {USERNAME: account, PASSWORD_FILE: str(password_file(line, account))}
    authority = line.secrets / AUTHORITY
    return found | ({CA_FILE: str(authority)} if authority.exists() else {})


class Credentials:
    """From the line's secrets folder, except for what the environment gives."""

    def __init__(self, line: Line, node: str | None, instance: str) -> None:
        self._broker, url = line.broker, urlsplit(line.broker or "")
        given = {name: value for name, value in os.environ.items() if value and line.broker}
        account = given.get(USERNAME) or account_name(line, node or "operator", instance)
        self._given: Mapping[str, str] = variables(line, account) | given
        self.password = self._given.get(PASSWORD)
        if self.password is None and PASSWORD_FILE in self._given:
            self.password = read_password(Path(self._given[PASSWORD_FILE]))
        self.username = account if self.password else None
        self.tls = self._verifier() if url.scheme == "mqtts" else None
        if self.password and not (self.tls or is_loopback(url.hostname or "")):
            raise InputError(
                f"The password for {line.broker} would cross the network in the clear. "
                "Write the line file's broker as mqtts://HOST:PORT."
            )

    def own(self, name: str) -> str:
        """A form of a client id or a group's name that no other account can guess.

        Mosquitto lets any account evict a client by taking its id, and join any group.
        """
        if self.password is None:
            return name
        mark = hmac.new(self.password.encode(), name.encode(), "sha256").hexdigest()
        return f"{name}.{mark[:16]}"

    def refused(self) -> str:
        """What to say when the broker turns the account down."""
        if self.username is None:
            return (
                f"The broker {self._broker} wants an account and a password. Copy them from "
                f"`spectraline secure` into the line's secrets folder, or set {PASSWORD}."
            )
        source = PASSWORD if PASSWORD in self._given else self._given[PASSWORD_FILE]
        return (
            f"The broker {self._broker} refused the account {self.username}: the password in "
            f"{source} is wrong, or the broker has not been restarted since `spectraline secure`."
        )

    def distrusted(self, error: ssl.SSLCertVerificationError) -> str:
        """What to say when the broker cannot prove who it is."""
        return (
            f"The certificate of the broker {self._broker} is not to be trusted, going by "
            f"{self._given.get(CA_FILE, 'the public authorities')}: "
            f"{error.verify_message.rstrip('.')}. Run `spectraline secure` with this line file, "
            f"restart the broker, and copy {AUTHORITY} into the secrets folder here."
        )

    def _verifier(self) -> ssl.SSLContext:
        path = self._given.get(CA_FILE)
        try:
            return ssl.create_default_context(cafile=path)
        except OSError as error:
            why = "it holds none in PEM" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(
                f"Cannot read a certificate from {path}: {why}. Copy {AUTHORITY} again from "
                "where `spectraline secure` ran."
            ) from None
