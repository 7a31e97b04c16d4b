from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import console, settings


def classify(
    paths: Annotated[list[Path], typer.Argument(help="Recordings or folders; - is stdin.")],
    array: settings.Array = None,
    hop: settings.Hop = 10.0,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    sound_model: settings.SoundModel = None,
    sounds: settings.Sounds = None,
    as_json: settings.Json = False,
    room: settings.Room = None,
    config: settings.Config = None,
) -> None:
    """Name the activity in each 10 s of some recordings, without smoothing.

    It uses what the home has learned, and never changes it. --json names the sounds too.
    """
    import json
    import sys
    import time

    from domact_edge.audio.files import find_recordings
    from domact_edge.audio.profiles import load_profile
    from domact_edge.core.clock import iso_time
    from domact_edge.pipeline.file_reader import FileReader
    from domact_edge.pipeline.file_sounds import FileSounds
    from domact_edge.pipeline.learner import Learner
    from domact_edge.storage.home import Home
    from domact_edge.storage.rooms import home_folder

    profile = load_profile(array) if array else None
    files = [file for path in paths for file in find_recordings(path)]
    learner = Learner(Home(home_folder(state_dir)), model, runtime, sound_model)
    if problem := learner.selection.problem:
        console.note(problem)
    listener = learner.listener()
    choices = settings.sound_choices(sounds)
    file_sounds = FileSounds(lambda clock: learner.sound_listener(clock, choices))
    reader = FileReader(listener, profile, hop, file_sounds if as_json else None)
    for file, start_s, reading, names in reader.read_with_sounds(files, not sys.stdout.isatty()):
        if as_json:
            message = listener.window_message(reading, iso_time(time.time())) | {"sounds": names}
            print(json.dumps({"file": str(file), "start": start_s, **message}), flush=True)
            continue
        answer = "no signal"
        if reading:
            confidence = reading.scores[reading.activity]
            answer = f"{reading.activity:<16} {confidence:4.0%}  cluster {reading.cluster}"
        print(f"{typer.format_filename(file)}  {start_s:6g} s  {answer}", flush=True)
    raise typer.Exit(int(reader.skipped > 0))
