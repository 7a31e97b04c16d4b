"""What each of ten camera streams costs, and a day of a stream whose clock runs fast."""

import argparse
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from commands import EDGE, apart_from_the_users_own
from real_parts import (
    Mosquitto,
    RtspServer,
    cpu_s,
    proc_figure,
    wait_until,
    wav_header,
    with_children,
)

DAY_S, FAST_PPM = 86_400, 200


def start(stack, folder, broker, url, name):
    environment = stack.enter_context(apart_from_the_users_own())
    run = [EDGE, "run", "--quiet", "--device", url, "--mqtt", broker.url, "--node", name]
    process = subprocess.Popen(
        [*run, "--state-dir", folder / name], env=environment, stderr=subprocess.DEVNULL
    )
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process


def many(stack, folder, broker, sound, count, minutes):
    server, heard = RtspServer(folder).start(), broker.subscribe()
    stack.callback(server.stop)
    url = server.publish("cam", sound, "aac", video=True, speed=1)
    processes = [start(stack, folder, broker, url, str(number)) for number in range(count)]
    wait_until(
        lambda: len({m.topic for m in heard.messages if m.topic.endswith("/window")}) == count
    )
    pids = [with_children(process) for process in processes]
    before = [sum(map(cpu_s, some)) for some in pids]
    time.sleep(60 * minutes)
    for number, some in enumerate(pids):
        share = (sum(map(cpu_s, some)) - before[number]) / 60 / minutes
        pss_mb = sum(proc_figure(pid, "smaps_rollup", "Pss") for pid in some) / 1024
        dropped_s = heard.latest(f"{number}/health", "dropped_s")
        print(f"stream {number}: {share:.2%} of a core, {pss_mb:.0f} MB PSS, {dropped_s} s dropped")


def drifting(stack, folder, broker, sound, speed):
    """Serve a day over HTTP at `speed` times a clock that is fast, and follow what waits."""
    server, heard = stack.enter_context(socket.create_server(("127.0.0.1", 0))), broker.subscribe()
    start(stack, folder, broker, f"http://127.0.0.1:{server.getsockname()[1]}/", "day")
    camera = stack.enter_context(server.accept()[0])
    camera.recv(4096)
    camera.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + wav_header(1))
    windows = (sound[: len(sound) // 160_000 * 160_000] * 2**15).astype("<i2").reshape(-1, 160_000)
    camera.sendall(windows[0])  # so that the daemon has started before the clock does
    time.sleep(3)
    started_s, waiting_s, total = time.monotonic(), [], round(DAY_S * (1 + FAST_PPM / 1e6) / 10)
    for number in range(1, total):
        time.sleep(
            max(started_s + 10 * number / (1 + FAST_PPM / 1e6) / speed - time.monotonic(), 0)
        )
        if number % 360 == 0:
            waiting_s.append(
                10 * (number - sum(m.topic == "domact/day/window" for m in heard.messages))
            )
        camera.sendall(windows[number % len(windows)])
    camera.sendall(windows[0][:32_000])  # a decoder holds the last moment back
    time.sleep(2)
    dropped_s = heard.latest("day/health", "dropped_s")
    print(f"{len(heard.on('day/window'))} windows of {total}; {dropped_s} s dropped")
    print("seconds sent and not yet answered, at each hour:", *waiting_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("--streams", type=int, default=10)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--speed", type=float, default=300, help="of the day, in times real time")
    args = parser.parse_args()
    files = sorted(args.homes.glob("home-1/test/*/*.flac"))[::15]
    sound = np.concatenate([soundfile.read(file, dtype="float32")[0][:, :1] for file in files])
    for part, options in ((many, (args.streams, args.minutes)), (drifting, (args.speed,))):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            stack.callback((broker := Mosquitto(folder).start()).stop)
            part(stack, folder, broker, sound, *options)


if __name__ == "__main__":
    main()
