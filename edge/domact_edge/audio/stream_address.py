"""Parses a stream's address. Cameras put secrets in its login, its path and its query alike."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from domact_edge.core.errors import DomactError

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
ADDRESS = re.compile(r"(\w+)://(?:([^:/?@]*)(?::(.*))?@)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class StreamAddress:
    scheme: str
    host: str
    port: int
    url: str = field(repr=False)
    """The whole address, which must never be shown."""

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def is_stream(device: str) -> bool:
    """Return whether a device is meant as an address, even one that lacks its scheme."""
    return "://" in device or ("@" in device and ":" in device)


def parse_stream(device: str) -> StreamAddress:
    """Parse an address as people type it, whose password may hold `@`, `#` or `/` unescaped."""
    try:
        if not (match := ADDRESS.fullmatch(device.strip())):
            raise ValueError
        scheme, user, password, rest = match[1].lower(), match[2], match[3] or "", match[4]
        login = f"{quote(unquote(user), '')}:{quote(unquote(password), '')}@" if user else ""
        parts, usual_port = urlsplit(f"{scheme}://{rest}"), PORTS[scheme]
        if not parts.hostname or not parts.hostname.encode("idna"):
            raise ValueError
        url = f"{scheme}://{login}{rest.replace(' ', '%20')}"
        return StreamAddress(scheme, parts.hostname, parts.port or usual_port, url)
    except (ValueError, KeyError):
        raise DomactError(
            "--device is not a stream's address; give rtsp://USER:PASSWORD@HOST/PATH, or the same "
            "with rtsps, http or https"
        ) from None


def shown(device: str) -> str:
    """Return a device's name as it may be shown."""
    return str(parse_stream(device)) if is_stream(device) else device
