"""Fetches and unpacks the archives of DCASE 2018 Task 5."""

import csv
import logging
import shutil
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from domact_edge.core.errors import DomactError

ARCHIVES = Path(__file__).with_name("dcase_archives.csv")
ZENODO = "https://zenodo.org"
WORK = ".archives"
AUDIO_ARCHIVE_BYTES = 2_000_000_000
UNPACKED_BYTES = 4_100_000_000  # about 73,000 clips of 1.28 MB, in 23 archives
RETRIES = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    name: str
    record: str
    md5: str


def archives_of(data_set: str) -> list[Archive]:
    with ARCHIVES.open(newline="") as file:
        return [Archive(*row) for row in csv.reader(file) if row[0].startswith(f"{data_set}.")]


def licence_notice(archives: Sequence[Archive]) -> str:
    return (
        "These recordings come from the SINS database (Dekkers et al., KU Leuven). They are for "
        f"non-commercial use only. The terms are at {ZENODO}/record/{archives[0].record}."
    )


def download(archives: Sequence[Archive], folder: Path, server: str) -> None:
    """One at a time, so that only one lies on the disk packed. Those that are done stay done."""
    work = folder / WORK
    work.mkdir(parents=True, exist_ok=True)
    for cut_short in work.glob("tmp*"):
        cut_short.unlink()
    wanted = [each for each in archives if not _mark(work, each).exists()]
    _require_space(folder, sum(".audio." in each.name for each in wanted))
    pooch.get_logger().setLevel(logging.ERROR)
    for number, archive in enumerate(wanted, 1):
        log.info("%d of %d: %s", number, len(wanted), archive.name)
        packed = _fetch(archive, work, server)
        with zipfile.ZipFile(packed) as content:
            content.extractall(folder)
        _mark(work, archive).touch()
        packed.unlink()


def _mark(work: Path, archive: Archive) -> Path:
    return work / f"{archive.name}.unpacked"


def _require_space(folder: Path, audio_archives: int) -> None:
    needed = audio_archives and audio_archives * UNPACKED_BYTES + AUDIO_ARCHIVE_BYTES
    if (free := shutil.disk_usage(folder).free) < needed:
        raise DomactError(
            f"the download needs {needed / 1e9:.0f} GB, and {folder} has {free / 1e9:.0f} GB free; "
            "free some, or give a folder on another disk"
        )


def _fetch(archive: Archive, work: Path, server: str) -> Path:
    url = f"{server.rstrip('/')}/record/{archive.record}/files/{archive.name}"
    store = pooch.create(
        work,
        "",
        registry={archive.name: f"md5:{archive.md5}"},
        urls={archive.name: url},
        retry_if_failed=RETRIES,
    )
    try:
        return Path(store.fetch(archive.name, progressbar=sys.stderr.isatty()))
    except requests.RequestException as error:
        answer = error.response
        cause = (
            f"it answered {answer.status_code}" if answer is not None else "the connection failed"
        )
        raise DomactError(f"cannot fetch {url}: {cause}; run the command again to go on") from error
    except ValueError as error:
        raise DomactError(
            f"{url} is not the archive that was published, by its checksum; try another --server"
        ) from error
