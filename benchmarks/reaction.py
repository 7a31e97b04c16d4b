"""How soon `run` knows what goes on, and how often it changes its mind, over real days.

The days are those that the routine was not fitted on. They are shared out among the simulated
homes, and played as unbroken sound. The hold is off, so that every entry counts.
"""

import argparse
import json
import subprocess
from collections import defaultdict
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np

from commands import EDGE, HELD_OUT, apart_from_the_users_own, edge
from continuous_days import Days, shared_out
from real_parts import wav_header
from render_homes import furnish, read_sounds
from sins_days import read_days

START = datetime.fromtimestamp(0, timezone.utc).isoformat()
SOUND_OF = {"social_activity": "talk", "watching_tv": "tv", "dishwashing": "water"}


def replay(audio, channels, options_of_runs):
    """Play the audio to several runs at once, and return each one's (kind, payload) pairs."""
    run = [EDGE, "run", "--input", "-", "--json", "--hold-minutes", "0", "--start", START]
    with ExitStack() as stack:
        environment = stack.enter_context(apart_from_the_users_own())
        outputs = [stack.enter_context(TemporaryFile()) for _ in options_of_runs]
        processes = [
            subprocess.Popen([*run, *options], stdin=-1, stdout=output, env=environment)
            for options, output in zip(options_of_runs, outputs, strict=True)
        ]
        for process in processes:
            process.stdin.write(wav_header(channels))
        for samples in audio:
            for process in processes:
                process.stdin.write(samples[:, :channels].tobytes())
        for process, output in zip(processes, outputs, strict=True):
            process.communicate()
            assert process.returncode == 0
            output.seek(0)
        return [
            [(line["topic"].rpartition("/")[2], line["payload"]) for line in map(json.loads, each)]
            for each in outputs
        ]


def timeline(messages, seconds):
    """Return what was published as of each second: the activity, occupancy, and each sound."""
    line, now = defaultdict(lambda: np.zeros(seconds, object)), 0

    def second_of(time):
        return round(datetime.fromisoformat(time).timestamp())

    for kind, payload in messages:
        if kind in ("window", "event"):
            now = second_of(payload["time"])
        if kind == "state":
            if payload["last_occupied"]:  # occupancy has no event of its own
                now = max(now, second_of(payload["last_occupied"]))
            line["activity"][now:], line["occupied"][now:] = (
                payload["activity"],
                payload["occupied"],
            )
        elif kind == "event" and "sound" in payload:
            line[payload["sound"]][now:] = payload["event_type"] == "sound_started"
    return line


def measure(spans, messages, found):
    """Add a stream's delays and counts to those in `found`. What never comes is infinitely late."""
    ends_s = np.cumsum([seconds for _, seconds in spans])
    line = timeline(messages, int(ends_s[-1]))
    true = np.array([activity for activity, _ in spans])[
        np.searchsorted(ends_s, np.arange(len(line["activity"])))
    ]
    for (activity, seconds), end_s, (before, _) in zip(spans[1:], ends_s[1:], spans, strict=False):
        first = int(start_s := end_s - seconds)
        wanted = {"the right activity": line["activity"] == activity}
        if seconds >= 60:
            wanted["the same, if it lasts a minute"] = wanted["the right activity"]
        if before == "absence":
            wanted["occupied"] = line["occupied"].astype(bool)
        if activity in SOUND_OF:
            wanted["its sound: talk, tv or water"] = line[SOUND_OF[activity]].astype(bool)
        for name, right in wanted.items():
            if activity != "absence" and not right[first]:
                hits = first + np.flatnonzero(right[first : int(end_s) + 1])
                found[name].append(hits[0] - start_s if len(hits) else np.inf)
    starts = sum(kind == "event" and p["event_type"] == "activity_started" for kind, p in messages)
    found["changes"].append((starts - 1, len(spans) - 1))
    someone = true != "absence"
    found["right"].append(((line["activity"] == true)[someone].sum(), someone.sum()))
    occupied = line["occupied"].astype(bool)
    found["occupied time"].append((occupied[someone].sum(), someone.sum()))
    empty = ~someone & ~np.roll(someone, 1)
    found["false"].append(((occupied & ~np.roll(occupied, 1))[empty].sum(), empty.sum() / 3600))


def figures(found):
    def ratio(name):
        return np.divide(*np.sum(found[name], axis=0))

    delays = {
        f"{name}: median s (found of all)": f"{np.median(each):.1f} "
        f"({np.isfinite(each).sum()}/{len(each)})"
        for name, each in sorted(found.items())
        if not isinstance(each[0], tuple)
    }
    return delays | {
        "changes / true changes": f"{ratio('changes'):.2f}",
        "activity right while someone is in, %": f"{100 * ratio('right'):.1f}",
        "occupied while someone is in, %": f"{100 * ratio('occupied time'):.1f}",
        "false occupancies (hours empty)": "{:.0f} ({:.0f})".format(*np.sum(found["false"], 0)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote, with its defaults")
    parser.add_argument("sounds", type=Path, help="the folder with manifest.csv")
    parser.add_argument("labels", type=Path, help="living_labels.csv of SINS")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--longest-minutes", type=float, default=np.inf, help="of an activity")
    args = parser.parse_args()
    days = [
        (name, min(s, 60 * args.longest_minutes + s % 10)) for name, s in read_days(args.labels)[1]
    ]
    homes, clips = sorted(args.homes.glob("home-*")), read_sounds(args.sounds, ["4"])
    results = {"untaught": defaultdict(list), "taught": defaultdict(list)}
    for number, spans in enumerate(shared_out(days, len(homes)), 1):
        with TemporaryDirectory() as state:
            untaught = "--model", args.model
            taught = *untaught, "--state-dir", state
            edge("teach", homes[number - 1] / "teach", *taught)
            audio = Days(*furnish(clips, 0, number, "test")).play(spans)
            runs = replay(audio, 4, [untaught, (*taught, "--journal-days", "0")])
        for found, messages in zip(results.values(), runs, strict=True):
            measure(spans, messages, found)
    hours = sum(seconds for name, seconds in days if name) / 3600
    columns = [figures(found) for found in results.values()]
    print(f"{f'{hours:.0f} hours':<56}" + "".join(f"{name:>18}" for name in results))
    for name in columns[0]:
        print(f"{name:<56}" + "".join(f"{each.get(name, ''):>18}" for each in columns))


if __name__ == "__main__":
    main()
