"""Puts a check into words and commands, for the console, JSON and the report alike."""

import math
import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from domact_edge.core.activities import ABSENCE
from domact_edge.core.clock import iso_time
from domact_edge.core.names import counted
from domact_edge.pipeline.checking import Advice, Check, Doubt, Score

SHOWN_MISTAKES = 2
GOOD_FROM = 0.95


def describe(check: Check, home_options: Sequence[str] = ()) -> dict[str, Any]:
    """Return what `check --json` prints. `home_options` make each command reach the same home."""
    advice, mean = check.advice, check.mean_recall
    name, minutes = advice.score.activity, str(advice.minutes)
    return {
        "message": _summary(check),
        "recall": None if mean is None else round(mean, 3),
        "activities": [_activity(each) for each in check.scores],
        "notes": _notes(check),
        "advice": {
            "activity": name,
            "minutes": advice.minutes,
            "reason": _reason(advice),
            "how": "Run this, and leave the room" if name == ABSENCE else "While it goes on, run",
            "command": _teach(name, "--minutes", minutes, *home_options),
        },
        "doubtful": [_doubt(each, home_options) for each in check.doubts],
    }


def mistakes(activity: dict[str, Any]) -> list[str]:
    """Return what an activity of `describe` is most often taken for."""
    largest = list(activity["taken_for"].items())[:SHOWN_MISTAKES]
    return [f"{name} {share:.0%}" for name, share in largest]


def _summary(check: Check) -> str:
    if check.mean_recall is None:
        return "There is too little to tell how well this home is recognised."
    scored = [each for each in check.scores if each.recall is not None]
    which = "the one activity" if len(scored) == 1 else f"the {len(scored)} activities"
    about = "" if scored[0].method == "recordings" else "about "
    return f"Mean recall is {about}{check.mean_recall:.0%}, over {which} that could be scored."


def _activity(score: Score) -> dict[str, Any]:
    return {
        "activity": score.activity,
        "recall": None if score.recall is None else round(score.recall, 3),
        "taken_for": {name: round(share, 3) for name, share in score.taken_for.items()},
        "lessons": score.lessons,
        "windows": score.windows,
        "method": score.method,
        "with_last_days": score.with_last_days,
        "basis": _basis(score),
    }


def _basis(score: Score) -> str:
    if score.recall is None:
        if score.windows:
            return f"too little to tell: {counted(score.windows, 'window')}"
        return "too little to tell: " + ("no recordings" if score.lessons else "not taught")
    if score.method == "recordings":
        return f"{counted(score.windows, 'window')} of recordings"
    return counted(score.lessons, "lesson") + (", the last days" if score.with_last_days else "")


def _notes(check: Check) -> list[str]:
    notes = []
    if check.taught_windows:
        notes.append(
            f"The home was taught from {counted(check.taught_windows, 'window')} of these "
            "recordings, and those were not scored as recordings."
        )
    if any(each.method == "stretches" and not each.with_last_days for each in check.scores):
        notes.append(
            "One lesson alone is too little to tell how an activity does on other days, or "
            "whether it is the weakest. Check again when domact has heard more of it."
        )
    if check.mean_recall is not None and not all(each.windows for each in check.scores):
        notes.append("The mean leaves out the activities that have no figure. They may do worse.")
    return notes


def _reason(advice: Advice) -> str:
    score = advice.score
    if score.recall is None:
        return "Its lessons are too short to test." if score.lessons else "It has no lesson yet."
    if score.recall >= GOOD_FROM:
        return "It is the weakest, though it does well already."
    taken = f", and most often taken for {next(iter(score.taken_for))}" if score.taken_for else ""
    return f"It is the weakest{taken}."


def _doubt(doubt: Doubt, home_options: Sequence[str]) -> dict[str, Any]:
    # Whole minutes are taken inwards, so that the command teaches none of the neighbours.
    start_s, end_s = 60 * math.ceil(doubt.start_s / 60), 60 * math.floor(doubt.end_s / 60)
    start, end = datetime.fromtimestamp(start_s), datetime.fromtimestamp(end_s)
    span = "--since", _as_typed(start), "--until", _as_typed(end)
    return {
        "start": iso_time(start_s),
        "end": iso_time(end_s),
        "duration_s": end_s - start_s,
        "activity": doubt.activity,
        "runner_up": doubt.runner_up,
        "confidence": round(doubt.confidence, 3),
        "message": f"{start:%a %d %b, %H:%M} to {end:%H:%M}: {doubt.activity} "
        f"({doubt.confidence:.0%} sure), or else {doubt.runner_up}",
        "command": _teach(doubt.activity, *span, *home_options),
    }


def _as_typed(moment: datetime) -> str:
    """Return a local time, with its zone only in the hour that the clocks repeat."""
    is_repeated = moment.replace(fold=0).timestamp() != moment.replace(fold=1).timestamp()
    return (moment.astimezone() if is_repeated else moment).isoformat(timespec="minutes")


def _teach(activity: str, *options: str) -> str:
    return shlex.join(["domact-edge", "teach", "--activity", activity, *options])
