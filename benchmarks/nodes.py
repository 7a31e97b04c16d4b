"""Many default installs at once on one broker: each keeps its own topics, entities and commands."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from commands import EDGE, apart_from_the_users_own
from domact_edge.audio.demo import SCENES, synthesize
from domact_edge.control.requests import Snapshot
from domact_edge.control.socket import ask_daemon
from real_parts import Mosquitto, wait_until, wav_header


def by_node(heard, kind):
    payloads = defaultdict(list)
    for message in list(heard.messages):
        prefix, _, last = message.topic.rpartition("/")
        if last == kind:
            payloads[f"{prefix}/"].append(message.payload.decode())
    return payloads


def latest(heard, kind, key):
    return {node: json.loads(texts[-1])[key] for node, texts in by_node(heard, kind).items()}


def check(heard, scenes):
    """`scenes` says what each node's prefix was played."""
    wait_until(lambda: latest(heard, "window", "activity").keys() == scenes.keys())
    configs = [each["components"].values() for each in heard.on("config")]
    ids = [entity["unique_id"] for entities in configs for entity in entities]
    checks = {
        "each reports its own room": latest(heard, "window", "activity") == scenes,
        "no entity id is shared": len(configs) == len(scenes) and len(set(ids)) == len(ids),
    }
    muted = set(list(scenes)[::7])
    for node in muted:
        heard.client.publish(f"{node}set/mute", "ON")
    wait_until(lambda: len(heard.on("result")) >= len(muted))
    states = latest(heard, "health", "microphone")
    return checks | {
        "a command reaches only its node": {n for n in states if states[n] == "muted"} == muted,
        "none was thrown off": all(s == ["online"] for s in by_node(heard, "status").values()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100, help="each takes about 60 MB")
    count, rng = parser.parse_args().nodes, np.random.default_rng(0)
    with TemporaryDirectory() as folder, apart_from_the_users_own() as environment:
        broker, processes, scenes = Mosquitto(Path(folder)).start(), [], {}
        heard = broker.subscribe()
        try:
            for number in range(count):
                home, scene = Path(folder, str(number)), list(SCENES)[number % len(SCENES)]
                run = [EDGE, "run", "--input", "-", "--mqtt", broker.url, "--state-dir", home]
                quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
                process = subprocess.Popen(run, stdin=subprocess.PIPE, env=environment, **quiet)
                processes.append(process)
                sound = (synthesize(scene, rng, 1) * 2**15).astype("<i2")
                process.stdin.write(wav_header(1) + 2 * sound.tobytes())
                process.stdin.flush()
                scenes[ask_daemon(home, Snapshot()).details["prefix"]] = scene
            checks = {f"{count} nodes have as many names": len(scenes) == count}
            checks |= check(heard, scenes)
        finally:
            for process in processes:
                process.kill()
            broker.stop()
    for name, passed in checks.items():
        print("yes" if passed else "NO ", name)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
