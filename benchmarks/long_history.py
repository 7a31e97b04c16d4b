"""Time and memory of `history`, `check`, `report` and `backup` over 300 days, beside a live daemon.

The daemon hears a software ALSA device in real time and takes a lesson throughout, so it writes
the home at every window. The home takes about 1.5 GB, and its backup and restored copy as much.
"""

import argparse
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from commands import EDGE, HELD_OUT, apart_from_the_users_own, cost, edge
from domact_edge.storage.layout import DATABASE, holds_a_home
from long_home import HOP_S, fill_home
from real_parts import FakeMicrophone, Mosquitto, build_alsa_plugin, wait_until

MOST_S, MOST_MB = 10, 300


def time_commands(days, home, scratch):
    """Print each command's cost, and return whether all were within the limits."""
    since, within = ("--since", f"{days + 1}d"), True
    for name, more in {
        "history": since,
        "history --csv": since,
        "history --sounds --json": since,
        "history --daily": since,
        "check": (),
        "report": (*since, "--out", scratch / "report.html"),
        "backup": (scratch / "backup.tar",),
    }.items():
        costs = []
        while sum(each.wall_s for each in costs) < 2 * HOP_S:  # so that some meet a write
            costs.append(cost("domact-edge", *name.split(), *more, "--state-dir", home))
        within &= all(each.wall_s < MOST_S and each.peak_mb < MOST_MB for each in costs)
        slowest = max(costs, key=lambda each: each.wall_s)
        print(f"{name:<26}{slowest}, the slowest of {len(costs)}", flush=True)
    return within


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("labels", type=Path, help="living_labels.csv of SINS")
    parser.add_argument("--days", type=int, default=300)
    parser.add_argument("--keep", type=Path, help="a folder for the home, to fill it only once")
    args = parser.parse_args()
    files = sorted(args.homes.glob("home-1/test/working/*.flac"))
    sound = np.concatenate([soundfile.read(file, dtype="float32")[0] for file in files])
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        if not holds_a_home(home := args.keep or scratch / "home"):
            fill_home(home, args.homes / "home-1", args.labels, args.days)
        print(f"{args.days} days in {(home / DATABASE).stat().st_size / 1e6:.0f} MB", flush=True)
        environment = stack.enter_context(apart_from_the_users_own())
        device = FakeMicrophone(scratch, build_alsa_plugin(scratch), sound, speed=1)
        broker = Mosquitto(scratch).start()
        stack.callback(broker.stop)
        heard, started_s = broker.subscribe(), time.monotonic()
        run = [EDGE, "run", "--quiet", "--device", "mic", "--mqtt", broker.url, "--state-dir", home]
        run += ["--model", HELD_OUT, "--journal-days", str(args.days + 1)]
        daemon = stack.enter_context(subprocess.Popen(run, env=device.environment | environment))
        stack.callback(daemon.terminate)
        wait_until(lambda: heard.on("health"), 600)
        print(f"the daemon listens after {time.monotonic() - started_s:.1f} s", flush=True)
        edge("teach", "--activity", "working", "--minutes", 60, "--state-dir", home)
        wait_until(lambda: heard.latest("teaching", "windows"))

        within = time_commands(args.days, home, scratch)

        count = len(heard.on("window"))
        wait_until(lambda: len(heard.on("window")) > count)
        times_s = [datetime.fromisoformat(each["time"]).timestamp() for each in heard.on("window")]
        missing = round((times_s[-1] - times_s[0]) / HOP_S) + 1 - len(times_s)
        dropped_s = heard.latest("health", "dropped_s")
        notices = {each["notice"] for each in heard.on("health")} - {None}
        print(
            f"the daemon: {len(times_s)} windows, at most {np.diff(times_s).max():.0f} s apart; "
            f"{missing} missing, {dropped_s} s dropped; notices: {', '.join(notices) or 'none'}"
        )
        edge("teach", "--undo", "--state-dir", home)
        restore = "restore", scratch / "backup.tar", "--state-dir", scratch / "restored"
        print(f"{'restore':<26}{cost('domact-edge', *restore)}")
    sys.exit(bool(not within or missing or dropped_s or notices))


if __name__ == "__main__":
    main()
