"""What teaching gains on the simulated homes, and what it can break, through the commands."""

import argparse
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from commands import HELD_OUT, column, edge, linked, truth
from domact_edge.core.activities import ACTIVITIES
from domact_training.metrics import macro_f1


def changed(source, target, change):
    for file in source.glob("*/*.flac"):
        (target / file.parent.name).mkdir(parents=True, exist_ok=True)
        samples = change(soundfile.read(file, dtype="int16")[0])
        soundfile.write(target / file.parent.name / f"{file.stem}.wav", samples, 16_000)
    return target


def spoiled_lessons(rng, home, scratch):
    right = [(file, file.parent.name) for file in sorted(home.glob("teach/*/*.flac"))]
    tenth = set(rng.permutation(len(right))[: round(len(right) / 10)])
    empty_room = sorted(home.glob("teach/absence/*.flac"))
    soundfile.write(zeros := scratch / "zeros.flac", np.zeros((160_000, 4)), 16_000)

    def spoil(change):
        return [change(*pair) if index in tenth else pair for index, pair in enumerate(right)]

    one, *two = rng.permutation(ACTIVITIES)[:3]
    return {
        "one activity taught": [pair for pair in right if pair[1] == one],
        "two activities taught": [pair for pair in right if pair[1] in two],
        "a tenth mislabelled": spoil(lambda f, a: (f, rng.choice(sorted(set(ACTIVITIES) - {a})))),
        "a tenth an empty room": spoil(lambda _, a: (rng.choice(empty_room), a)),
        "a tenth digital silence": spoil(lambda _, a: (zeros, a)),
    }


def measure(model, home):
    """By condition: (untaught, taught)."""
    with TemporaryDirectory() as folder:
        scratch = Path(folder)

        def taught_by(lessons):
            state = scratch / f"home-{lessons.name}"
            edge("teach", lessons, "--state-dir", state, "--model", model)
            return state

        def classify(part, state=scratch / "blank"):
            return edge("classify", part, "--state-dir", state, "--model", model)

        def f1(windows):
            return macro_f1(truth(windows), column(windows, "activity"))

        def recall(windows):
            return 100 * np.mean(np.array(truth(windows)) == column(windows, "activity"))

        test, state = home / "test", taught_by(home / "teach")
        untaught, in_place = f1(classify(test)), classify(test, state)
        scores = {"all nine taught": (untaught, f1(in_place))}
        for name, change in (
            ("channels rotated", lambda x: np.roll(x, 1, axis=1)),
            ("a microphone lost", lambda x: x * np.array([1, 1, 0, 1], "int16")),
        ):
            scores[name] = untaught, f1(classify(changed(test, scratch / name, change), state))
        moved = classify(home / "moved", state)
        scores["array moved"] = f1(classify(home / "moved")), f1(moved)
        swapped = home / "swapped"
        scores["places swapped (recall)"] = (
            recall(classify(swapped)),
            recall(classify(swapped, state)),
        )
        mono = [
            changed(home / p, scratch / f"mono-{p}", lambda x: x[:, 0]) for p in ("teach", "test")
        ]
        scores["one microphone"] = f1(classify(mono[1])), f1(classify(mono[1], taught_by(mono[0])))
        rng = np.random.default_rng(int(home.name.removeprefix("home-")))
        for name, pairs in spoiled_lessons(rng, home, scratch).items():
            scores[name] = untaught, f1(classify(test, taught_by(linked(scratch / name, pairs))))
    active = [
        window for window, label in zip(moved, truth(moved), strict=True) if label != "absence"
    ]
    noticed = [*column(active, "array_moved"), True].index(True) + 1
    print(
        f"{home.name}: the move is reported after {10 * noticed} s of activity; "
        f"falsely in {sum(column(in_place, 'array_moved'))} of {len(in_place)} windows"
    )
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote, with all its parts")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    rows = defaultdict(list)
    with ThreadPoolExecutor(args.jobs) as pool:
        for scores in pool.map(partial(measure, args.model), sorted(args.homes.glob("home-*"))):
            for name, pair in scores.items():
                rows[name].append(pair)
    print(f"{'macro F1, mean over homes':<28}{'untaught':>9}{'taught':>9}")
    for name, pairs in rows.items():
        print("{:<28}{:9.1f}{:9.1f}".format(name, *np.mean(pairs, axis=0)))


if __name__ == "__main__":
    main()
