from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli import settings


def classify(
    paths: Annotated[list[Path], typer.Argument(help="Recordings or folders; - is stdin.")],
    array: settings.Array = None,
    hop: settings.Hop = 10.0,
    state_dir: settings.StateDir = None,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Name the activity in each 10 s of some recordings, without smoothing.

    It uses what the home has learned, and never changes it.
    """
    import json
    import logging
    import time

    from domact_edge.audio.files import find_recordings, read_windows
    from domact_edge.audio.profiles import load_profile
    from domact_edge.audio.sources import heard_in
    from domact_edge.clock import iso_time
    from domact_edge.errors import DomactError
    from domact_edge.home.folder import default_folder
    from domact_edge.home.home import Home
    from domact_edge.listener import Listener

    profile = load_profile(array) if array else None
    files = [file for path in paths for file in find_recordings(path)]
    listener = Listener(Home(state_dir or default_folder(), model, writable=False))
    failed = False
    for file in files:
        try:
            for window in read_windows(file, hop):
                reading = listener.read(heard_in(window, profile))
                if as_json:
                    message = listener.window_message(reading, iso_time(time.time()))
                    line = json.dumps({"file": str(file), "start": window.start_s, **message})
                else:
                    answer = (
                        "no signal"
                        if reading is None
                        else (
                            f"{reading.activity:<16} {reading.scores[reading.activity]:4.0%}"
                            f"  cluster {reading.cluster}"
                        )
                    )
                    line = f"{typer.format_filename(file)}  {window.start_s:6g} s  {answer}"
                print(line, flush=True)
        except DomactError as error:
            failed = True
            logging.getLogger(__name__).error("error: %s", error)
    raise typer.Exit(int(failed))
