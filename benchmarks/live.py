"""The live daemon and its capture process, beside a minimal PyAudio and YAMNet loop.

Both run at once, in real time, each on a software ALSA device that plays the same sound: four
channels for domact, one for YAMNet. domact has a taught home, and publishes to Mosquitto.
"""

import argparse
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from commands import EDGE, apart_from_the_users_own, edge, output_of
from real_parts import (
    FakeMicrophone,
    Mosquitto,
    build_alsa_plugin,
    cpu_s,
    proc_figure,
    wait_until,
    with_children,
)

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


def memory_mb(process, kind):
    return sum(proc_figure(pid, "smaps_rollup", kind) for pid in with_children(process)) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("yamnet", type=Path, help="a folder with yamnet.tflite")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--runtime", default="auto")
    args = parser.parse_args()
    files = sorted(args.homes.glob("home-1/test/*/*.flac"))[::3]
    sound = np.concatenate([soundfile.read(file, dtype="float32")[0] for file in files])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        environment = stack.enter_context(apart_from_the_users_own())
        plugin, broker = build_alsa_plugin(folder), Mosquitto(folder).start()
        stack.callback(broker.stop)
        home = "--state-dir", folder / "home", "--runtime", args.runtime
        for verb in ("teach", "discover"):
            edge(verb, args.homes / "home-1/teach", *home)

        def starter(channels, *command):
            (own := folder / str(channels)).mkdir()
            device = FakeMicrophone(own, plugin, sound[:, :channels], speed=1)
            quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
            return lambda: subprocess.Popen(command, env=device.environment | environment, **quiet)

        domact = starter(4, EDGE, "run", "--device", "mic", "--mqtt", broker.url, *home)
        loop = Path(__file__).with_name("yamnet_loop.py")
        yamnet = starter(1, sys.executable, loop, args.yamnet / "yamnet.tflite")
        heard = broker.subscribe()
        print(f"--help: {np.median([help_s() for _ in range(STARTS)]):.2f} s")
        starts = [start_s(domact, heard) for _ in range(STARTS)]
        print(f"start to listening: {np.median(starts):.2f} s", flush=True)

        with domact() as alone:  # PSS divides shared libraries among their users
            time.sleep(2 * WARM_UP_S)
            pss, rss = (memory_mb(alone, kind) for kind in ("Pss", "Rss"))
            alone.terminate()
        print(f"memory: {pss:.0f} MB PSS, {rss:.0f} MB resident", flush=True)

        processes = {"YAMNet loop": yamnet(), "domact": domact()}
        for process in processes.values():
            stack.callback(process.communicate)
            stack.callback(process.terminate)
        time.sleep(WARM_UP_S)
        pids = {name: with_children(process) for name, process in processes.items()}
        before = {pid: cpu_s(pid) for some in pids.values() for pid in some}
        heard.messages.clear()
        time.sleep(60 * args.minutes)
        used = {name: [cpu_s(pid) - before[pid] for pid in some] for name, some in pids.items()}
        assert all(process.poll() is None for process in processes.values())
        health = heard.on("health")[-1]
        print(
            "{} windows on {runtime}; {dropped_s} s dropped".format(
                len(heard.on("window")), **health
            )
        )
        for name, seconds in used.items():
            ratio = sum(seconds) / sum(used["YAMNet loop"])
            print(f"{name}: {' + '.join(f'{s:.2f}' for s in seconds)} s of CPU, {ratio:.2f}x")


if __name__ == "__main__":
    main()
