"""Where the MQTT broker is, and how to log in."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from domact_edge.errors import DomactError

PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_broker(
    url: str,
    user: str | None = None,
    password: str | None = None,
    password_file: Path | None = None,
    ca: Path | None = None,
) -> Broker:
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
    if password_file is not None:
        try:
            password = password_file.read_text(encoding="utf-8-sig").strip("\r\n")
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise DomactError(
                f"cannot read {password_file}: {cause}; check --mqtt-password-file"
            ) from error
    user = user or (parts.username and unquote(parts.username))
    password = password or (parts.password and unquote(parts.password))
    if password and not user:
        raise DomactError("a broker password needs a user name; add --mqtt-user")
    if ca is not None and parts.scheme != "mqtts":
        raise DomactError("--mqtt-ca does nothing without TLS; start the address with mqtts://")
    try:
        tls = ssl.create_default_context(cafile=ca) if parts.scheme == "mqtts" else None
    except OSError as error:
        raise DomactError(f"cannot load {ca}; give --mqtt-ca a certificate in PEM form") from error
    return Broker(host, port, tls, user, password)
