"""Asks systemd about the service, and runs the other programs that installing needs."""

import subprocess
from pathlib import Path

from domact_edge.core.errors import DomactError

UNITS = Path("/etc/systemd/system")


def is_booted() -> bool:
    return Path("/run/systemd/system").is_dir()


def is_active(service: str) -> bool:
    return is_booted() and not subprocess.run(["systemctl", "is-active", "-q", service]).returncode


def run(*command: str | Path, cure: str) -> str:
    """Run a program, and return what it prints. If it fails, the error quotes its last words."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, umask=0o022)
    except FileNotFoundError as error:
        raise DomactError(f"{command[0]} is missing; {cure}") from error
    if done.returncode:
        words = " ".join((done.stderr or done.stdout).strip().splitlines()[-3:])
        raise DomactError(f"{Path(command[0]).name} failed: {words}; {cure}")
    return done.stdout.strip()


def systemctl(*arguments: str) -> str:
    return run("systemctl", *arguments, cure="see `journalctl -u 'domact*' -e`")
