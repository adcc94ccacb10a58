"""The console's password, and the tickets that show it was given."""

import hashlib
import hmac
import os
import time

from spectraline_nodes.loopback import is_loopback
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.console import Console

VARIABLE = "SPECTRALINE_CONSOLE_PASSWORD"
MIN_LENGTH = 8
TICKET_S = 30 * 86_400


class Password:
    """Tickets outlive a restart, so a screen on the wall comes back by itself."""

    def __init__(self, text: str, line: str) -> None:
        self._text = text.encode()
        # Slow on purpose: a stolen ticket must not make the password cheap to guess.
        self._key = hashlib.scrypt(self._text, salt=f"console {line}".encode(), n=2**14, r=8, p=1)

    def matches(self, attempt: str) -> bool:
        return hmac.compare_digest(attempt.strip().encode(), self._text)

    def ticket(self) -> str:
        return self._signed(str(int(time.time()) + TICKET_S))

    def honours(self, ticket: str) -> bool:
        expiry = ticket.partition(".")[0]
        genuine = hmac.compare_digest(ticket.encode(), self._signed(expiry).encode())
        return genuine and int(expiry) > time.time()

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.new(self._key, expiry.encode(), 'sha256').hexdigest()}"


def read_password(settings: Console, line: str) -> Password | None:
    """None on loopback, unless one is given."""
    text = os.environ.pop(VARIABLE, "").strip()  # Queries run in child processes.
    if path := settings.password_file:
        try:
            text = path.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeDecodeError) as error:
            why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise InputError(f"Cannot read the console's password from {path}: {why}.") from None
    elif not text and is_loopback(settings.host):
        return None
    elif not text:
        raise InputError(
            f"On {settings.host} the console is open to the network, so it needs a password. "
            f"Set {VARIABLE}, or name a `password_file` under [console]."
        )
    if len(text) < MIN_LENGTH:
        raise InputError(
            f"The console's password in {path or VARIABLE} is too short; "
            f"use at least {MIN_LENGTH} characters."
        )
    return Password(text, line)
