"""Runs jobs on every core, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def map_in_parallel(
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, workers: int | None
) -> Iterator[Result]:
    """Results in the order of the jobs. `workers` of None takes all cores."""
    pool = Parallel((workers or -1) if len(jobs) > 1 else 1, return_as="generator")
    yield from tqdm(pool(delayed(work)(job) for job in jobs), title, len(jobs), disable=None)
