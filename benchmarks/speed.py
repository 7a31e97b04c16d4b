"""CPU time of a whole window beside YAMNet's, and of scattering beside Kymatio's.

One run, one thread. The contenders take turns, so that a busy machine slows them alike.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from kymatio.scattering1d.frontend.numpy_frontend import ScatteringNumPy1D
from threadpoolctl import threadpool_limits

from commands import HELD_OUT, edge
from domact_edge.audio.files import read_windows
from domact_edge.audio.sources import Heard
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from yamnet import Yamnet


def median_ms(contenders, windows):
    times = {name: [] for name in contenders}
    for samples in [windows[0], *windows]:
        for name, work in contenders.items():
            started = time.process_time()
            work(samples)
            times[name].append(1000 * (time.process_time() - started))
    return {name: np.median(each[1:]) for name, each in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("yamnet", type=Path, help="a folder with yamnet.tflite")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    args = parser.parse_args()
    threadpool_limits(1)
    files = sorted(args.homes.glob("home-1/test/*/*.flac"))[::2]
    windows = [next(read_windows(file)).samples for file in files]
    with TemporaryDirectory() as folder:  # so that a window has all its work to do
        for verb in ("teach", "discover"):
            edge(verb, args.homes / "home-1/teach", "--state-dir", folder, "--model", args.model)
        home, sound_model = Home(Path(folder)), str(args.yamnet / "yamnet.tflite")
        listener = Learner(home, args.model).listener()
        assisted = Learner(home, args.model, sound_model=sound_model).listener()
    analyser, yamnet = listener.analyser, Yamnet(args.yamnet)
    contenders = {
        "YAMNet, 1 microphone": lambda samples: yamnet.frames(samples[0]),
        "domact, 4 microphones": lambda samples: listener.read(Heard(samples)),
        "the same, sound model": lambda samples: assisted.read(Heard(samples)),
        "domact, 1 microphone": lambda samples: listener.read(Heard(samples[:1])),
    }
    times = median_ms(contenders, windows)
    for name, ms in times.items():
        print(f"{name:<24}{ms:8.1f} ms {ms / times['YAMNet, 1 microphone']:6.2f}x")

    config = analyser.extract.config.scattering
    ours = analyser.extract.scattering
    # Kymatio's hop is its T, so it is given the T that suits it best: the paper's presets'.
    kymatio = ScatteringNumPy1D(J=12, shape=windows[0].shape[1], Q=config.wavelets_per_octave)
    times = median_ms({"Kymatio": kymatio, "domact": ours}, windows[::15])
    paths = {"Kymatio": len(kymatio.meta()["order"]), "domact": sum(map(len, ours(windows[0])))}
    for name, ms in times.items():
        print(f"{name + ' scattering':<24}{ms:8.1f} ms, {paths[name]} paths")
    print(f"scattering is {times['Kymatio'] / times['domact']:.0f} times as fast")


if __name__ == "__main__":
    main()
