"""Real parts for the tests: the commands, a Mosquitto on loopback, and an ALSA device."""

import fcntl
import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import soundfile
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from domact_edge.audio.demo import synthesize
from domact_edge.models.bundle import STARTER, checksum

BIN = Path(sys.executable).parent
SQUARE_MM = [[22.5, 22.5], [-22.5, 22.5], [-22.5, -22.5], [22.5, -22.5]]
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def command(program, *arguments, **options):
    return subprocess.run(
        [BIN / program, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )


def edge(*arguments, **options):
    return command("domact-edge", *arguments, **options)


def json_lines(*arguments, **options):
    result = edge(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def payloads(lines, topic):
    return [line["payload"] for line in lines if line["topic"].endswith(f"/{topic}")]


def succeed(program, *arguments, **options):
    result = command(program, *arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def self_signed(folder):
    """The files of a key, and of its certificate for 127.0.0.1."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return key, certificate


def children(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def assert_one_line_error(result, *words):
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert word in result.stderr


def wait_until(condition, limit_s=60):
    deadline = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def demo_sound(*scenes, microphones=4, seed=1):
    """(frames, microphones): a window for each scene named."""
    rng = np.random.default_rng(seed)
    return np.concatenate([synthesize(scene, rng, microphones) for scene in scenes])


def write(path, samples, rate=16_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


class Mosquitto:
    def __init__(self, folder):
        self.folder, self.process, self.clients = folder, None, []
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        # With this setting, the broker keeps this reader's messages through its own restarts.
        self.persistence = f"persistence true\npersistence_location {folder}/"
        self.lasting_reader = f"mosquitto_sub -h 127.0.0.1 -p {self.port} -c -i reader -q 1".split()

    def start(self, settings="allow_anonymous true"):
        config = self.folder / "mosquitto.conf"
        config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self.process = subprocess.Popen([MOSQUITTO, "-c", config], stderr=subprocess.DEVNULL)
        wait_until(lambda: listens(self.port))
        return self

    def with_login(self, user, password):
        """Starts it so, and gives the password's file."""
        passwords, secret = self.folder / "passwords", self.folder / "secret"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, user, password], check=True)
        self.start(f"password_file {passwords}")
        secret.touch(0o600)
        secret.write_text(password + "\r\n", encoding="utf-8")
        return secret

    def subscribe(self, login=None, ca=None):
        self.clients.append(Subscriber(self.port, login, ca))
        return self.clients[-1]

    def retained(self, login=None):
        """The payload on each topic, as a new subscriber gets it."""
        reader = Subscriber(self.port, login, None)
        reader.client.publish(marker := f"test/{id(reader)}", "last")
        wait_until(lambda: any(message.topic == marker for message in reader.messages))
        reader.client.disconnect()
        return {each.topic: each.payload for each in reader.messages if each.retain}

    def retained_bytes(self):
        return b" ".join(self.retained().values())

    def clear_retained(self):
        clear = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(self.port), "-r", "-n", "-q", "1"]
        for topic in self.retained():
            subprocess.run([*clear, "-t", topic], check=True)

    def stop(self):
        while self.clients:
            self.clients.pop().client.disconnect()
        if self.process:
            self.process.terminate()
            self.process.wait()


class Subscriber:
    def __init__(self, port, login, ca):
        self.messages, subscribed = [], []
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        if login:
            client.username_pw_set(*login)
        if ca:
            client.tls_set(str(ca))
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", port)
        client.subscribe("#", qos=1)
        client.loop_start()
        wait_until(lambda: subscribed)

    def on(self, topic):
        """The payloads so far on topics that end so."""
        texts = [m.payload.decode() for m in self.messages if m.topic.endswith(f"/{topic}")]
        return [json.loads(text) if text.startswith("{") else text for text in texts]

    def latest(self, topic, key):
        return payloads[-1][key] if (payloads := self.on(topic)) else None

    def events(self, event_type):
        return [event for event in self.on("event") if event["event_type"] == event_type]


def build_alsa_plugin(folder):
    library, source = folder / "fake.so", Path(__file__).parent / "fake_microphone.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-DPIC", "-o", library, source, "-lasound"], check=True
    )
    return library


class FakeMicrophone:
    def __init__(self, folder, plugin, samples, rate=16_000, bits=16, speed=10, name="mic"):
        self.file = folder / "sound.raw"
        (np.clip(samples, -1, 0.999) * 2 ** (bits - 1)).astype(f"<i{bits // 8}").tofile(self.file)
        config = folder / "asound.conf"
        config.write_text(f"""
            pcm_type.fake.lib "{plugin}"
            pcm."{name}" {{
                type fake file "{self.file}" channels {samples.shape[1]}
                rate {rate} bits {bits} speed {speed}
            }}
            # PortAudio 19.6 aborts if every PCM that it lists works.
            pcm.unusable {{ type plug slave.pcm missing }}
        """)
        self.environment = {**os.environ, "ALSA_CONFIG_PATH": str(config)}

    def is_free(self):
        with self.file.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    def marker(self, condition):
        """Touch it to make the device `unplugged`, `stalled` or `overrun`; unlink it to mend."""
        return Path(f"{self.file}.{condition}")


class House:
    def __init__(self, device, mosquitto, daemon):
        self.device, self.heard = device, mosquitto.start().subscribe()
        self._start = lambda *more: daemon(device, "--mqtt", mosquitto.url, "--node", "a", *more)
        self.start()

    def start(self, *options):
        self.heard.messages.clear()
        self.process = self._start(*options)
        wait_until(lambda: "online" in self.heard.on("status") and self.heard.on("health"))

    def send(self, command, payload):
        """Its result."""
        count = len(self.heard.on("result"))
        text = json.dumps(payload) if isinstance(payload, dict) else payload
        self.heard.client.publish(f"domact/a/set/{command}", text)
        return wait_until(lambda: self.heard.on("result")[count:])[0]

    def wait_for(self, topic, key, value):
        wait_until(lambda: self.heard.on(topic) and self.heard.latest(topic, key) == value)

    def wait_windows(self, count):
        count += len(self.heard.on("window"))
        wait_until(lambda: len(self.heard.on("window")) >= count)


def piano(windows, seed=0):
    """A sound that is none of the nine activities: (frames, 4)."""
    rng = np.random.default_rng(seed)
    seconds = np.arange(8_000) / 16_000
    notes = 220 * 2 ** (rng.integers(24, size=(20 * windows, 1, 1)) / 12)
    partials = np.arange(1, 6)[:, None]
    struck = (
        np.sin(2 * np.pi * notes * partials * seconds) * np.exp(-5 * partials * seconds) / partials
    )
    return 0.1 * struck.sum(axis=1).reshape(-1, 1) + rng.normal(0, 5e-4, (160_000 * windows, 4))


def from_direction(scene, degrees, windows, seed=0, positions_mm=SQUARE_MM):
    """A scene as a plane wave that reaches an array."""
    sound = demo_sound(*[scene] * windows, microphones=1, seed=seed)
    towards = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    lead_s = np.array(positions_mm) @ towards / 343_000
    turn = np.exp(2j * np.pi * np.fft.rfftfreq(len(sound), 1 / 16_000)[:, None] * lead_s)
    heard = np.fft.irfft(np.fft.rfft(sound, axis=0) * turn, axis=0)
    return heard + np.random.default_rng(seed).normal(0, 3e-4, heard.shape)


def other_weights(folder):
    """The starter, with the numbers of its embeddings in reverse order. Only ONNX."""
    shutil.copytree(STARTER, folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["checksums"], manifest["reference"] = {}, {}
    for name in ("classifier.onnx", "clusters.onnx"):
        model = onnx.load(folder / name)
        (output,) = [each for each in model.graph.output if each.name == "embedding"]
        for node in model.graph.node:
            for names in (node.input, node.output):
                names[:] = ["forwards" if each == "embedding" else each for each in names]
        order = np.arange(output.type.tensor_type.shape.dim[1].dim_value)[::-1]
        model.graph.initializer.append(onnx.numpy_helper.from_array(order, "order"))
        model.graph.node.append(
            onnx.helper.make_node("Gather", ["forwards", "order"], ["embedding"], axis=1)
        )
        onnx.save(model, folder / name)
        manifest["checksums"][name] = checksum((folder / name).read_bytes())
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder
