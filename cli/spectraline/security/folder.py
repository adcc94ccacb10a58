"""The secrets folder. Writing it again keeps every password and all that nodes trust."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from spectraline.security import certificates, mosquitto
from spectraline.security.accounts import accounts
from spectraline_nodes.bus.address import PORTS
from spectraline_nodes.bus.credentials import AUTHORITY, password_file, read_password
from spectraline_nodes.loopback import is_loopback
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import replacing, sync
from spectraline_schemas.line import Line


class Changes(NamedTuple):
    added: list[str]
    removed: list[str]
    hosts: list[str]
    """By which the broker may be called."""


def secure(line: Line, more_hosts: Sequence[str] = ()) -> Changes:
    """Other lines that share the folder keep their accounts."""
    url, broker = urlsplit(line.broker or ""), line.secrets / "broker"
    authority = _authority(line.secrets)
    earlier = _earlier_hosts(broker / "broker.crt")
    hosts = sorted({"localhost", "127.0.0.1", url.hostname or "", *more_hosts, *earlier})
    certificate, key = certificates.new_broker(authority, hosts).to_pem()

    listing = broker / "permissions"
    before = mosquitto.parse_permissions(listing.read_text("utf-8")) if listing.exists() else []
    wanted = {a.name: a for a in before if a.name.partition(".")[0] != line.line}
    wanted = {name: a for name, a in wanted.items() if password_file(line, name).exists()}
    wanted |= {account.name: account for account in accounts(line)}
    added = [name for name in wanted if not password_file(line, name).exists()]
    removed = [account.name for account in before if account.name not in wanted]
    for name in added:
        _write(password_file(line, name), secrets.token_hex(24))
    passwords = {name: read_password(password_file(line, name)) for name in wanted}

    port, only_loopback = url.port or PORTS["mqtts"], all(map(is_loopback, hosts))
    for name, content in {
        "broker.crt": certificate,
        "broker.key": key,
        "passwords": mosquitto.password_hashes(passwords),
        "permissions": mosquitto.permissions(wanted.values()),
        "mosquitto.conf": mosquitto.configuration(port, only_loopback, _owner(line.secrets)),
    }.items():
        _write(broker / name, content)
    for name in removed:
        password_file(line, name).unlink(missing_ok=True)
    return Changes(added, removed, hosts)


def _authority(folder: Path) -> certificates.Identity:
    paths = folder / AUTHORITY, folder / "ca.key"
    if not paths[0].exists():
        if not paths[1].exists() and folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files; name a new folder as `secrets`.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        certificate, key = certificates.new_authority().to_pem()
        _write(paths[1], key)
        _write(folder / ".gitignore", "*\n")
        _write(paths[0], certificate)
    try:
        return certificates.Identity.from_pem(*(path.read_bytes() for path in paths))
    except FileNotFoundError, ValueError, TypeError:
        raise InputError(
            f"{paths[1]} is missing, or is not the key of {paths[0]}. Run `secure` on the machine "
            f"where it first ran, or remove {folder} to start afresh."
        ) from None


def _earlier_hosts(certificate: Path) -> list[str]:
    try:
        return certificates.hosts_of(certificate.read_bytes())
    except FileNotFoundError, ValueError:
        return []


def _owner(folder: Path) -> str:
    try:
        return folder.owner()
    except KeyError, NotImplementedError:  # A container's nameless user, or Windows.
        return "mosquitto"


def _write(path: Path, content: str) -> None:
    """For its owner's eyes only, from the first byte."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_bytes(content.encode())
        sync(partial)
