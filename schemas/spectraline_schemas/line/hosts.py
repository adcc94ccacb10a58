"""Hosts, ports and URLs, checked before anything tries to reach them."""

import re
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

_NAME = re.compile(r"(?![\d.]+$)[\w-]{1,63}(\.[\w-]{1,63})*\.?")


def check_host(host: str) -> str:
    if not _NAME.fullmatch(host):
        try:
            ip_address(host)
        except ValueError:
            raise ValueError("write a host as a name or an address, with no port") from None
    return host


def check_url(url: str, *schemes: str, needs_port: bool = False) -> str:
    """No complaint quotes the URL, which may hold a password."""
    if "@" in url:
        raise ValueError("keep accounts and passwords out of the address")
    try:
        parts = urlsplit(url)
        check_host(parts.hostname or "")
        if parts.scheme in schemes and (parts.port or (parts.port is None and not needs_port)):
            return url
    except ValueError:
        pass
    raise ValueError(f"write it as {' or '.join(f'{scheme}://HOST:PORT' for scheme in schemes)}")


type Host = Annotated[str, Field(max_length=253), AfterValidator(check_host)]
type Port = Annotated[int, Field(ge=1, le=65_535)]
