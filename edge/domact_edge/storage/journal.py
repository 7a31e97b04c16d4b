"""Stores a compact record of every window, for discovery and for teaching from the past."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domact_edge.adaptation.discovery import SAMPLED_AN_ACTIVITY, Sample
from domact_edge.audio.format import WINDOW_S
from domact_edge.core.sampling import spread
from domact_edge.models.outputs import ModelOutputs
from domact_edge.storage.database import Database
from domact_edge.storage.examples import OF_THE_JOURNAL

DAY_S = 86_400
ROWS_A_READ = 10_000
# The signature and the ripple are rounded to these steps, and so compress to the promised size.
SIGNATURE_STEP, RIPPLE_STEP = 4 / 127, 2 / 127
ZLIB_HEADER = zlib.compress(b"")[:2]


@dataclass(frozen=True)
class Entry:
    age_s: float
    epoch_s: float
    """When the window ended."""
    duration_s: float
    """The time that it stands for, which is that until the next entry."""
    activity: str
    direction_deg: int | None = None
    bundle: str = ""
    outputs: ModelOutputs | None = None
    """None for digital silence, which no model has heard."""


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, entry: Entry) -> None:
        self._db.run(
            "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            *(int(entry.age_s), int(entry.epoch_s), entry.activity, entry.direction_deg),
            entry.bundle,
            pack_outputs(entry.outputs) if entry.outputs else b"",
            entry.duration_s,
        )

    def prune(self, oldest_age_s: float) -> None:
        """Delete the rows from before that age, and the journal's examples of them."""
        # Rows are in order of age, so this finds the first to keep without an index.
        first_kept = "SELECT id FROM journal WHERE age_s >= ? ORDER BY id LIMIT 1"
        self._db.run(f"DELETE FROM journal WHERE id < ifnull(({first_kept}), 9e18)", oldest_age_s)
        self._db.run(f"DELETE FROM examples WHERE {OF_THE_JOURNAL} AND age_s < ?", oldest_age_s)

    def covers(self, seconds: float, bundle: str) -> bool:
        """Return whether the bundle has written so much. It reads no more rows than that takes."""
        rows = "SELECT duration_s FROM journal WHERE bundle = ? ORDER BY id DESC LIMIT ?"
        (total,) = self._db.column(f"SELECT total(duration_s) FROM ({rows})", bundle, int(seconds))
        return bool(total >= seconds)

    def spans(self) -> Iterator[tuple[int, float, str]]:
        """Yield each row's Unix time, the seconds that it stands for, and its activity."""
        return (row[1:] for row in self._rows("epoch_s, duration_s, activity"))

    def windows(self, since_s: float, until_s: float, most: int) -> list[Entry]:
        """Return an even sample of the windows that lie mostly within a range of Unix time.

        Their scores have had the second opinion, and they have no classes. Those from before
        version 3 of the home have no ripple either.
        """
        query = "SELECT id FROM journal WHERE epoch_s >= ? AND epoch_s < ? ORDER BY epoch_s"
        ids = self._db.column(query, since_s + WINDOW_S / 2, until_s + WINDOW_S / 2)
        columns = "age_s, epoch_s, duration_s, activity, direction, bundle, outputs"
        entries = []
        for id_ in spread(ids, most):
            for *head, packed in self._db.rows(f"SELECT {columns} FROM journal WHERE id = ?", id_):
                if outputs := unpack_outputs(packed):
                    entries.append(replace(Entry(*head), outputs=outputs))
        return entries

    def sample(self, bundle: str) -> list[Sample]:
        """Return up to a fixed number of each activity's windows, however long the journal is."""
        ids: dict[str, list[int]] = {}
        for id_, activity, written_by in self._rows("activity, bundle"):
            if written_by == bundle:
                ids.setdefault(activity, []).append(id_)
        rng, samples = np.random.default_rng(0), []
        query = "SELECT outputs, direction, epoch_s FROM journal WHERE id = ?"
        for activity, among in ids.items():
            chosen = sorted(rng.permutation(among)[:SAMPLED_AN_ACTIVITY].tolist())
            for row in chosen:
                for packed, direction, epoch_s in self._db.rows(query, row):
                    if outputs := unpack_outputs(packed):
                        weight = len(among) / len(chosen)
                        samples.append(Sample(outputs, activity, direction, epoch_s, weight))
        return samples

    def _rows(self, columns: str) -> Iterator[Any]:
        """Yield rows in short reads, so that the daemon never waits long to write."""
        last = -1
        query = f"SELECT id, {columns} FROM journal WHERE id > ? ORDER BY id LIMIT {ROWS_A_READ}"
        while rows := self._db.rows(query, last):
            yield from rows
            last = rows[-1][0]


def pack_outputs(outputs: ModelOutputs) -> bytes:
    rounded = replace(
        outputs,
        signature=((outputs.signature / SIGNATURE_STEP).round() * SIGNATURE_STEP).astype("c8"),
        ripple=((outputs.ripple / RIPPLE_STEP).round() * RIPPLE_STEP).astype("f4"),
        sound_classes=outputs.sound_classes[:0],
    )
    return zlib.compress(rounded.pack())


def unpack_outputs(content: bytes) -> ModelOutputs | None:
    """Return a row's outputs, or None if it has none or is damaged. Old rows are not compressed."""
    try:
        is_compressed = content[:2] == ZLIB_HEADER
        return ModelOutputs.unpack(zlib.decompress(content) if is_compressed else content)
    except (ValueError, TypeError, zlib.error):
        return None
