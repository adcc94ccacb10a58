"""The three text files that Mosquitto reads."""

import hashlib
import secrets
from base64 import b64encode
from collections.abc import Iterable, Mapping

from spectraline.security.accounts import Account
from spectraline.supervisor.private_broker import MOSQUITTO_TUNING

ROUNDS = 101
"""Mosquitto 2.0's own number. The passwords are random, so more would only slow each login."""


def configuration(port: int, only_loopback: bool, owner: str) -> str:
    return f"""\
# Written by `spectraline secure`, which overwrites it. Start Mosquitto in this folder.
listener {port}{" 127.0.0.1" if only_loopback else ""}
certfile broker.crt
keyfile broker.key
allow_anonymous false
password_file passwords
acl_file permissions
# Started as root, it becomes the owner of these files.
user {owner}
{MOSQUITTO_TUNING}"""


def password_hashes(passwords: Mapping[str, str]) -> str:
    """As `mosquitto_passwd` writes them: PBKDF2 with SHA-512."""
    rows = []
    for account, password in passwords.items():
        salt = secrets.token_bytes(12)
        digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ROUNDS)
        rows.append(
            f"{account}:$7${ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"
        )
    return "\n".join(rows) + "\n"


def permissions(accounts: Iterable[Account]) -> str:
    rows = []
    for account in accounts:
        rows.append(f"user {account.name}")
        rows += [f"topic read {topic}" for topic in account.reads]
        rows += [f"topic write {topic}" for topic in account.writes]
        rows.append("")
    return "\n".join(rows)


def parse_permissions(text: str) -> list[Account]:
    accounts: list[Account] = []
    for row in text.splitlines():
        match row.split():
            case ["user", name]:
                accounts.append(Account(name, [], []))
            case ["topic", "read" | "write" as access, topic] if accounts:
                (accounts[-1].reads if access == "read" else accounts[-1].writes).append(topic)
    return accounts
