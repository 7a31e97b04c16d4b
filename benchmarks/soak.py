"""A week through `domact-edge run`, with broker restarts and microphone faults.

The days are real ones, filled with a simulated home's windows and replayed at full speed. Every
day the broker restarts four times, all channels give zeros for 10 minutes, and one is dead and
another roars for an hour each. On the fourth day the broker is away throughout.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from commands import EDGE, HELD_OUT, apart_from_the_users_own, edge
from domact_edge.cli.run_options import ONE_HEAP
from domact_edge.control.requests import Snapshot
from domact_edge.control.socket import ask_daemon
from real_parts import Mosquitto, proc_figure, wait_until, wav_header
from sins_days import read_days, windows_of

HOUR, DAY = 360, 8_640  # windows
BROKERLESS_DAY = 3
MOST_GROWTH_MB, MOST_WRITTEN_MB = 5, 50


def with_faults(window, number, rng):
    hour, within = divmod(number % DAY, HOUR)
    if hour == 9 and within < HOUR // 6:
        return 0 * window
    if hour in (13, 19):
        window = window.copy()
        window[:, hour % 4] = 0 if hour == 13 else rng.integers(-30_000, 30_000, len(window))
    return window


def broker_is_up(number):
    return number // DAY != BROKERLESS_DAY and number % (6 * HOUR) < 5.5 * HOUR


def replay(process, keeper, broker, settings, pool, activities, days):
    """Memory each hour, and what was written each day, in MB.

    Libraries' pages are left out of the memory: the kernel drops and reloads them as it likes.
    Writes are the bytes handed to the kernel, less stdout. Its own `write_bytes` counts a whole
    folio of the cache, up to megabytes, for each changed page.
    """
    rng, memory, written, up = np.random.default_rng(0), [], [0], True
    process.stdin.write(wav_header(4))
    for number in range(days * DAY):
        if broker_is_up(number) != up:
            broker.start(settings) if (up := not up) else broker.stop()
        choices = pool[activities[number % len(activities)]]
        process.stdin.write(with_faults(choices[rng.integers(len(choices))], number, rng))
        if (number + 1) % HOUR == 0:
            memory.append(proc_figure(process.pid, "status", "RssAnon") / 1024)
        if (number + 1) % DAY == 0:
            printed = int(Path(f"/proc/{keeper.pid}/io").read_text().split()[1])
            written.append((proc_figure(process.pid, "io", "wchar") - printed) / 1e6)
            print(
                f"day {len(written) - 1}: {memory[-1]:.1f} MB, {written[-1]:.1f} MB written so far",
                flush=True,
            )
    if not up:
        broker.start(settings)
    return np.array(memory), np.diff(written)


def unmatched(events):
    """Starts without their end, and ends without their start."""
    wrong, under_way = 0, None
    for event in events:
        if event["event_type"] == "activity_started":
            wrong, under_way = wrong + (under_way is not None), event["activity"]
        elif event["event_type"] == "activity_ended":
            wrong, under_way = wrong + (under_way != event["activity"]), None
    return wrong + (under_way is not None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("labels", type=Path, help="living_labels.csv of SINS")
    parser.add_argument("--days", type=int, default=7)
    args = parser.parse_args()
    activities = [each for half in read_days(args.labels) for each in windows_of(half) if each]
    pool = defaultdict(list)
    for file in sorted(args.homes.glob("home-1/test/*/*.flac")):
        pool[file.parent.name].append(soundfile.read(file, dtype="int16")[0])

    with TemporaryDirectory() as folder, apart_from_the_users_own() as environment:
        broker, home = (
            Mosquitto(Path(folder)),
            ["--state-dir", f"{folder}/home", "--model", HELD_OUT],
        )
        # The broker keeps the events for a subscriber that collects them at the end.
        settings = f"allow_anonymous true\nmax_queued_messages 0\n{broker.persistence}"
        broker.start(settings)
        reader = [*broker.lasting_reader, "-t", "domact/+/event"]
        subprocess.run([*reader, "-E"], check=True)
        edge("teach", args.homes / "home-1/teach", *home)
        # A pipe, since lines written to a file would count as the daemon's writes.
        with Path(folder, "printed").open("w") as printed:
            keep_events = ["grep", '^{"topic": "[^"]*/event"']
            keeper = subprocess.Popen(keep_events, stdin=subprocess.PIPE, stdout=printed)
        run = [EDGE, "run", "--input", "-", "--json", "--mqtt", broker.url, *home]
        environment |= ONE_HEAP  # as a live daemon has
        process = subprocess.Popen(run, stdin=subprocess.PIPE, stdout=keeper.stdin, env=environment)
        try:
            memory, written = replay(process, keeper, broker, settings, pool, activities, args.days)
            asked = Path(folder, "home"), Snapshot()
            wait_until(lambda: not ask_daemon(*asked).details["broker_problem"])
            process.communicate()
            keeper.communicate()
            lines = subprocess.run([*reader, "-W", "5"], capture_output=True).stdout.splitlines()
        finally:
            process.kill()
            broker.stop()
        with Path(folder, "printed").open() as printed:
            sent = [json.loads(line)["payload"]["id"] for line in printed]
        home_mb = Path(folder, "home/home.sqlite").stat().st_size / 1e6

    events = {event["id"]: event for event in map(json.loads, lines)}
    lost, loose = len(set(sent) - set(events)), unmatched(events.values())
    growth = np.ptp(memory[23:])
    print(f"{len(sent)} events; {lost} lost, {len(lines) - len(events)} twice, {loose} unmatched")
    print(f"in order: {list(events) == sent}")
    print(f"after the first day: {memory[23:].min():.1f} to {memory[23:].max():.1f} MB")
    print(f"written each day, MB: {written.round(1)}; the home's database is {home_mb:.0f} MB")
    sys.exit(bool(lost or loose or growth > MOST_GROWTH_MB or written.max() > MOST_WRITTEN_MB))


if __name__ == "__main__":
    main()
