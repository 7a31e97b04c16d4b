"""The live daemon and its capture process, beside a minimal PyAudio and YAMNet loop.

All run at once, in real time, each on a software ALSA device that plays the same sound: four
channels for domact, one for YAMNet. Each activity has its share of real days. domact has a taught
home, and publishes to Mosquitto. "Everything on" adds the sound model, and a short and a steady
taught sound.
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import soundfile

from commands import EDGE, apart_from_the_users_own, edge, output_of
from continuous_days import Days
from real_parts import (
    FakeMicrophone,
    Mosquitto,
    build_alsa_plugin,
    cpu_s,
    wait_until,
    with_children,
)
from render_homes import RATE, furnish, read_sounds
from sins_days import read_days

STARTS = 7
WARM_UP_S = 15


def help_s():
    started_s = time.perf_counter()
    output_of(EDGE, "--help")
    return time.perf_counter() - started_s


def start_s(start, heard):
    """Until the broker hears that sound is arriving."""
    heard.messages.clear()
    started_s, process = time.perf_counter(), start()
    wait_until(lambda: "online" in heard.on("status") and heard.latest("health", "channels"))
    seconds = time.perf_counter() - started_s
    process.terminate()
    process.wait()
    wait_until(lambda: "offline" in heard.on("status"))
    return seconds


def memory_mb(process):
    """Return the PSS that it would have if no other program shared its libraries."""
    resident_kb = Counter()
    for pid in with_children(process):
        for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
            first, second, *rest = line.split()
            if not first.endswith(":"):
                mapping = tuple(rest)  # the offset, the device, the inode and the file
            elif first == "Rss:":
                kb = int(second)
            elif first == "Anonymous:":
                resident_kb["private"] += int(second)
                resident_kb[mapping] = max(resident_kb[mapping], kb - int(second))
    return resident_kb.total() / 1024


def day_in(seconds, labels):
    """Return each activity of the real days once, for its share of so many seconds."""
    totals = Counter()
    for activity, lasted_s in read_days(labels)[1]:
        totals[activity] += lasted_s * bool(activity)
    return [(name, seconds * each / totals.total()) for name, each in totals.items() if name]


def teach_sounds(days, folder, *home):
    time_s = np.arange(3 * RATE) / RATE
    ring = np.sin(2 * np.pi * np.where(time_s < 0.5, 660, 520) * time_s) * np.exp(-3 * time_s)
    quiet = 1e-3 * np.random.default_rng(0).standard_normal(15 * RATE)
    recordings = {
        "bell": np.tile(np.pad(0.1 * ring, RATE), 3) + quiet,
        "washer": np.vstack([*days.play([("machine", 60)])]),
    }
    for name, sound in recordings.items():
        (folder / name).mkdir()
        soundfile.write(folder / name / "a.wav", sound, RATE)
        edge("teach", folder / name, "--sound", name, *home)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote, with its defaults")
    parser.add_argument("sounds", type=Path, help="the folder with manifest.csv")
    parser.add_argument("labels", type=Path, help="living_labels.csv of SINS")
    parser.add_argument("yamnet", type=Path, help="a folder with yamnet.tflite")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--runtime", default="auto")
    args = parser.parse_args()
    days = Days(*furnish(read_sounds(args.sounds, ["4"]), 0, 1, "test"))
    sound = np.vstack([*days.play(day_in(60 * args.minutes, args.labels))]) / 2**15
    yamnet = args.yamnet / "yamnet.tflite"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        environment = stack.enter_context(apart_from_the_users_own())
        plugin, broker = build_alsa_plugin(folder), Mosquitto(folder).start()
        stack.callback(broker.stop)

        def starter(channels, *command):
            own = Path(mkdtemp(dir=folder))
            device = FakeMicrophone(own, plugin, sound[:, :channels], speed=1)
            quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
            return lambda: subprocess.Popen(command, env=device.environment | environment, **quiet)

        loop = Path(__file__).with_name("yamnet_loop.py")
        starters = {"YAMNet loop": starter(1, sys.executable, loop, yamnet)}
        for name, sound_model in {"domact": "off", "everything on": yamnet}.items():
            home = "--state-dir", folder / name, "--runtime", args.runtime
            home += "--sound-model", sound_model
            for verb in ("teach", "discover"):
                edge(verb, args.homes / "home-1/teach", *home)
            if sound_model != "off":
                teach_sounds(days, folder, *home)
            run = EDGE, "run", "--device", "mic", "--mqtt", broker.url, *home
            starters[name] = starter(4, *run)
        heard = broker.subscribe()
        print(f"--help: {np.median([help_s() for _ in range(STARTS)]):.2f} s")
        starts = [start_s(starters["domact"], heard) for _ in range(STARTS)]
        print(f"start to listening: {np.median(starts):.2f} s", flush=True)

        processes = {name: start() for name, start in starters.items()}
        for process in processes.values():
            stack.callback(process.communicate)
            stack.callback(process.terminate)
        time.sleep(WARM_UP_S)
        pids = {name: with_children(process) for name, process in processes.items()}
        before = {pid: cpu_s(pid) for some in pids.values() for pid in some}
        heard.messages.clear()
        time.sleep(60 * args.minutes)  # the device loops, so this is the whole sound once
        used = {name: [cpu_s(pid) - before[pid] for pid in some] for name, some in pids.items()}
        assert all(process.poll() is None for process in processes.values())
        dropped_s = max(each["dropped_s"] for each in heard.on("health"))
        print(f"{len(heard.on('window'))} windows; {dropped_s} s dropped")
        for name, seconds in used.items():
            ratio = sum(seconds) / sum(used["YAMNet loop"])
            cpu = " + ".join(f"{each:.2f}" for each in seconds)
            print(f"{name}: {cpu} s of CPU, {ratio:.2f}x; {memory_mb(processes[name]):.0f} MB")


if __name__ == "__main__":
    main()
