"""Parses where the MQTT broker is, and how to log in."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from domact_edge.audio.stream_address import is_stream
from domact_edge.config import is_off
from domact_edge.core.errors import DomactError

OFF = "off"
WITH_LOGIN = re.compile(r"(\w+://)?([^:/]*)(?::(?!//)(.*))?@([^@]*)", re.DOTALL)
PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_broker(
    url: str,
    user: str | None = None,
    password: str | None = None,
    password_file: Path | None = None,
    ca: Path | None = None,
) -> Broker | None:
    if is_off(url):
        return None
    url, user_in_url, password_in_url = without_login(url)
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        host, port = parts.hostname, parts.port or PORTS[parts.scheme]
        if (
            not host
            or parts.scheme not in PORTS
            or parts.path.strip("/")
            or parts.query
            or parts.fragment
        ):
            raise ValueError
        host.encode("idna")
    except (ValueError, KeyError):
        # The URL is not repeated, since it may hold a password.
        raise DomactError(
            "--mqtt is not a broker's address; give mqtt://HOST[:PORT], mqtts://HOST[:PORT] or off"
        ) from None
    user = user or user_in_url
    password = read_password(password_file) if password_file else password or password_in_url
    if password and not user:
        raise DomactError("a broker password needs a user name; add --mqtt-user")
    if ca is not None and parts.scheme != "mqtts":
        raise DomactError("--mqtt-ca does nothing without TLS; start the address with mqtts://")
    try:
        tls = ssl.create_default_context(cafile=ca) if parts.scheme == "mqtts" else None
    except OSError as error:
        raise DomactError(f"cannot load {ca}; give --mqtt-ca a certificate in PEM form") from error
    return Broker(host, port, tls, user, password)


def without_login(url: str) -> tuple[str, str | None, str | None]:
    """Return the bare address, the user and the password."""
    if not (match := WITH_LOGIN.fullmatch(url.strip())):
        return url.strip(), None, None
    scheme, user, password, address = match.groups("")
    return scheme + address, unquote(user) or None, unquote(password) or None


def holds_a_password(settings: Mapping[str, object]) -> bool:
    """Return whether a config must be closed to other users. Any stream's address may be secret."""
    in_address = without_login(str(settings.get("mqtt")))[2] is not None
    return in_address or "mqtt_password" in settings or is_stream(str(settings.get("device")))


def read_password(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig").strip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise DomactError(f"cannot read {file}: {cause}; check --mqtt-password-file") from error
