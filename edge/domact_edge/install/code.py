"""Puts domact and its dependencies in a virtual environment under /opt."""

import json
import platform
import sys
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from domact_edge.audio.profiles import FIRMWARE_CONFIG
from domact_edge.core.errors import DomactError
from domact_edge.diagnostics.systemd import run
from domact_edge.install.layout import CODE, Root

SYSTEM_PYTHON = Path("/usr/bin/python3")  # one under /home would be hidden from the service
GPU_RUNTIME = "gpu-runtime"
PREREQUISITES = (
    "check the network, and run: apt install python3-venv python3-dev gcc portaudio19-dev"
)


def own_source() -> str:
    """Return the clone, wheel or repository that this domact was installed from."""
    origin = json.loads(distribution("domact").read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    if vcs := origin.get("vcs_info"):
        revision = vcs.get("requested_revision")
        return f"{vcs['vcs']}+{url}" + (f"@{revision}" if revision else "")
    if url.startswith("file:") and not Path(url := unquote(urlsplit(url).path)).exists():
        url = ""
    if not url:
        raise DomactError("cannot find where this domact came from; give its clone as --source")
    return str(url)


def install_code(root: Root, source: str) -> None:
    if sys.maxsize < 2**32 and (platform.machine() != "armv7l" or sys.version_info >= (3, 12)):
        raise DomactError("no runtime exists for this 32-bit system; install a 64-bit one")
    folder = root / CODE
    python = folder / "bin/python"
    if not (python.exists() and (folder / "bin/pip").exists()):
        base = SYSTEM_PYTHON if SYSTEM_PYTHON.exists() else sys.executable
        run(base, "-m", "venv", folder, cure=PREREQUISITES)
    pip = python, "-m", "pip", "install", "--disable-pip-version-check"
    run(*pip, source, cure=PREREQUISITES)
    if not Path(source).is_dir():  # pip takes a wheel or a commit of the same version for done
        run(*pip, "--force-reinstall", "--no-deps", source, cure=PREREQUISITES)
    if (folder / GPU_RUNTIME).is_dir():  # pip has just put the CPU's runtime back
        swap = FIRMWARE_CONFIG / "jetson/use-gpu-runtime"
        run("env", f"DOMACT_CODE={folder}", "bash", swap, cure="run that script by hand")
    if root.staged:
        _relocate(folder)


def _relocate(folder: Path) -> None:
    """Rewrite the path by which scripts name their Python, for the staged system."""
    for script in (folder / "bin").iterdir():
        if not script.is_symlink() and script.is_file():
            script.write_bytes(script.read_bytes().replace(bytes(folder), bytes(CODE)))


def shipped_file(root: Root, name: str) -> Path:
    """Return a file of the installed version, which may be newer than the one that is running."""
    installed = sorted((root / CODE).glob(f"lib/python*/site-packages/domact_edge/{name}"))
    return installed[-1] if installed else FIRMWARE_CONFIG.parent / name
