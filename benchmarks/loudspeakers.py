"""What a home gains by learning where its loudspeakers are, with no lesson.

In each simulated home, minutes of TV, of talk and of housework with the TV on take turns. A minute
keeps to one recordist for each sound, so errors come in runs. One person always talks from the
very same spot. Halfway the array is moved, and later its channels rotate.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from commands import HELD_OUT
from domact_edge.pipeline.learner import Learner
from domact_edge.sounds.choices import NETWORK_THRESHOLDS
from domact_edge.storage.home import Home
from render_homes import ONLY, furnish, read_sounds

TV, TALK = "watching_tv", "social_activity"
TURNS = ("TV", "talk", "TV", "one chair", "housework with TV")
ROUNDS, WINDOWS_A_TURN = 4, 6  # rounds for each place of the array


def one_recordist(pool, rng):
    return {name: [some[rng.integers(len(some))]] for name, some in pool.items() if some}


def evening(clips, seed, number):
    """Yield each window's turn, activity and samples."""
    for part in ("test", "moved"):
        home, pool = furnish(clips, seed, number, part)
        places, rng = home.responses, home.rng
        chair = dict.fromkeys(("seat0", "seat1", "table"), places["seat0"][:, [0, 0, 0]])
        sitter = one_recordist(pool, np.random.default_rng([seed, number]))
        for lap in range(ROUNDS):
            steps = int(part == "moved" and lap >= ROUNDS // 2)
            for turn in TURNS:
                housework = turn.startswith("housework")
                activity = (
                    rng.choice(ONLY["overlap"]) if housework else TV if turn == "TV" else TALK
                )
                heard = sitter if turn == "one chair" else one_recordist(pool, rng)
                home.responses = places | chair if turn == "one chair" else places
                for _ in range(WINDOWS_A_TURN):
                    samples = home.window(heard, activity, tv=housework).T
                    yield turn, activity, np.roll(samples, steps, axis=0).astype("f4", order="C")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, help="the folder with manifest.csv")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--homes", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    clips, learner = read_sounds(args.sounds, ["4"]), Learner(Home(), args.model)
    rows = defaultdict(list)
    for number in range(1, args.homes + 1):
        listener = learner.listener()
        for turn, activity, samples in evening(clips, args.seed, number):
            analysis = learner.analyser(samples)
            alone = learner.listener().interpret(analysis, None)  # it has learned nothing
            rows[turn].append(
                [
                    [
                        reading.activity == activity,
                        reading.activity == TV,
                        *(
                            reading.sounds[name] > NETWORK_THRESHOLDS[name]
                            for name in ("tv", "talk")
                        ),
                    ]
                    for reading in (alone, listener.interpret(analysis, None))
                ]
            )
    print("per cent of windows, without and with the loudspeakers' places")
    print(f"{'':<20}{'right':>12}{TV:>12}{'tv on':>12}{'talk on':>12}")
    for turn, windows in rows.items():
        pairs = 100 * np.mean(windows, axis=0).T
        print(f"{turn:<20}" + "".join(f"{before:7.0f}{after:5.0f}" for before, after in pairs))


if __name__ == "__main__":
    main()
