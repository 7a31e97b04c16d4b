"""Carries the options of `run` into a fresh interpreter.

Typer and the libraries under it take 15 MB, which a daemon would hold for months for nothing.
"""

import json
import os
import sys
from dataclasses import dataclass
from typing import NoReturn

from domact_edge.cli.program import start_again

VARIABLE = "_DOMACT_RUN"
# With one heap for all threads, the loop can reuse what loading the models has freed.
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}


@dataclass(frozen=True)
class RunOptions:
    """The settings of one run, once flags, variables and the config have had their say."""

    device: str
    stream_ca: str | None
    array: str | None
    hop_s: float
    hold_s: float
    mqtt: str
    mqtt_user: str | None
    mqtt_password: str | None
    mqtt_password_file: str | None
    mqtt_ca: str | None
    node: str | None
    room: str | None
    home_assistant: str
    home: str | None
    journal_days: float
    model: str | None
    runtime: str
    sound_model: str | None
    sounds: str | None
    quiet: bool
    as_json: bool


def hand_over(options: RunOptions) -> NoReturn:
    """Start again as the same process. Other users cannot read the environment."""
    start_again(sys.argv[1:], {VARIABLE: json.dumps(vars(options)), **ONE_HEAP})


def handed_over() -> RunOptions | None:
    """Return the options that this process was started again with, if it was."""
    text = os.environ.pop(VARIABLE, None)
    return RunOptions(**json.loads(text)) if text else None
