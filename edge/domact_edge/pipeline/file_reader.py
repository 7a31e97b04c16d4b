"""Turns recordings into readings, in order. Many short files are analysed on all the cores."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from domact_edge.audio.files import read_windows
from domact_edge.audio.format import WINDOW_S
from domact_edge.audio.profiles import ArrayProfile
from domact_edge.audio.sources import heard_in
from domact_edge.core.errors import DomactError
from domact_edge.core.progress import progress
from domact_edge.models.analyser import Analysis
from domact_edge.pipeline.file_sounds import FileSounds
from domact_edge.pipeline.listener import Listener, Reading

FEWEST_FOR_A_POOL = 6
AHEAD_A_CORE = 4
MOST_WINDOWS_A_JOB = 200  # a worker's result is held whole, so the rest is streamed here

Analysed = tuple[float, ArrayProfile | None, Analysis | None, list[str]] | DomactError
"""A window's start, array, analysis and sounds; or why the file ends there."""

log = logging.getLogger(__name__)

_inherited: "FileReader"


class FileReader:
    """Reads files through a listener. One that cannot be read is named, skipped and counted."""

    def __init__(
        self,
        listener: Listener,
        profile: ArrayProfile | None,
        hop_s: float = WINDOW_S,
        sounds: FileSounds | None = None,
    ) -> None:
        self._sounds = sounds
        self._listener, self._profile, self._hop_s = listener, profile, hop_s
        self.skipped = 0

    def read(
        self, files: Sequence[Path], show_progress: bool = True
    ) -> Iterator[tuple[Path, float, Reading | None]]:
        """Yield each window's file, its start in seconds, and its reading."""
        return (each[:3] for each in self.read_with_sounds(files, show_progress))

    def read_with_sounds(
        self, files: Sequence[Path], show_progress: bool = True
    ) -> Iterator[tuple[Path, float, Reading | None, list[str]]]:
        """Yield the same as `read`, and the names of the window's sounds if it looks for them."""
        with (
            closing(self._by_file(files)) as results,
            progress(len(files), show_progress) as advance,
        ):
            for file, analyses in zip(files, results, strict=True):
                for analysed in analyses:
                    if isinstance(analysed, DomactError):
                        self.skipped += 1
                        log.error("skipped: %s", analysed)
                        continue
                    start_s, profile, analysis, names = analysed
                    advance(0, f"{file.name} at {start_s / 60:.0f} min")
                    reading = self._listener.interpret(analysis, profile)
                    if self._sounds and reading:
                        names = self._sounds.scored(reading.sounds) + names
                    yield file, start_s, reading, names
                advance(1, file.name)

    def analyse(self, file: Path, skipping: int = 0) -> Iterator[Analysed]:
        analyser = self._listener.analyser
        if self._sounds:
            self._sounds.restart()
        try:
            for window in islice(read_windows(file, self._hop_s), skipping, None):
                heard = heard_in(window, self._profile)
                analysis, names = analyser(heard.samples), []
                if self._sounds and analysis:
                    names = self._sounds.heard(heard.samples[analysis.channels[0]], window.start_s)
                yield window.start_s, heard.profile, analysis, names
        except DomactError as error:
            yield error

    def _by_file(self, files: Sequence[Path]) -> Generator[Iterable[Analysed], None, None]:
        cores = min(len(os.sched_getaffinity(0)), len(files))
        on_cpu = self._listener.analyser.ran_on.endswith("CPU")  # CUDA does not survive a fork
        if (
            cores < 2
            or len(files) < FEWEST_FOR_A_POOL
            or not on_cpu
            or not all(map(Path.is_file, files))
        ):
            yield from map(self.analyse, files)
            return
        pool = ProcessPoolExecutor(
            cores, multiprocessing.get_context("fork"), _start_worker, (self,)
        )
        try:
            jobs = ((file, pool.submit(_analyse_start, file)) for file in files)
            ahead = deque(islice(jobs, AHEAD_A_CORE * cores))
            while ahead:
                file, job = ahead.popleft()
                ahead.extend(islice(jobs, 1))
                start = job.result()
                unfinished = len(start) == MOST_WINDOWS_A_JOB and isinstance(start[-1], tuple)
                yield chain(start, self.analyse(file, len(start))) if unfinished else start
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker(reader: FileReader) -> None:
    global _inherited
    _inherited = reader
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()


def _exit_with_the_parent() -> None:
    """End this worker when its parent ends, since an orphan would keep the home's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _analyse_start(file: Path) -> list[Analysed]:
    return list(islice(_inherited.analyse(file), MOST_WINDOWS_A_JOB))
