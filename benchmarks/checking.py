"""The error of `check` on the simulated homes, and what its advice gains.

Each home is taught two minutes of all nine activities, or of four, with its array or with one
microphone. The true score is the mean recall of the taught activities' windows:

    lessons alone     `check` sees only the lessons; the truth is `classify` on `test`
    after listening   `run` first hears 72 unlabelled minutes, made of the clips of `test`, in which
                      mistakes come in runs; the truth is its `window` messages in that time
    labelled folder   `check` is given `test`; the truth is `classify` on `test`

The advice is followed, and asked for again, until five minutes of `more` have been taught. Its
gain is in the mean recall of all nine activities on `test`.
"""

import argparse
import csv
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import soundfile

from commands import HELD_OUT, column, edge, linked, truth
from continuous_days import Days
from domact_edge.core.activities import ACTIVITIES
from render_homes import RATE, furnish, read_sounds
from teaching import changed

SPAN_S, SPANS_AN_ACTIVITY = 240, 2
REAL_HOME = "ucsd-pi"
MINUTES, WINDOWS_A_MINUTE, RANDOM_DRAWS = 5, 6, 3


def recalls(labels, answers):
    labels, answers = np.array(labels), np.array(answers)
    return {name: 100 * np.mean(answers[labels == name] == name) for name in set(labels)}


class Trial:
    """A home's state, and the commands that work on it."""

    def __init__(self, parts, model, scratch, like=None):
        self.parts, self.model, self.scratch = parts, model, scratch
        self.state, self.used = Path(mkdtemp(dir=scratch)), Counter()
        if like:
            shutil.copytree(like.state, self.state, dirs_exist_ok=True)

    def copy(self):
        return Trial(self.parts, self.model, self.scratch, self)

    def edge(self, *arguments):
        return edge(*arguments, "--state-dir", self.state, "--model", self.model)

    def teach(self, files):
        pairs = [(file, file.parent.name) for file in files]
        self.edge("teach", linked(Path(mkdtemp(dir=self.scratch)), pairs))

    def teach_more(self, activities):
        """Teach a new minute of each activity that is named."""
        files = []
        for name in activities:
            more = sorted((self.parts / "more" / name).iterdir())
            files += more[WINDOWS_A_MINUTE * self.used[name] :][:WINDOWS_A_MINUTE]
            self.used[name] += 1
        self.teach(files)
        return self

    def follow_advice(self):
        while left := MINUTES - self.used.total():
            advice = self.edge("check")[0]["advice"]
            self.teach_more([advice["activity"]] * min(advice["minutes"], left))
        return self

    def listen(self, spans):
        """Return the recalls of the windows in the recording of those spans."""
        lines = self.edge("run", "--input", self.parts / "day.wav")
        windows = [line["payload"] for line in lines if line["topic"].endswith("/window")]
        labels = np.repeat(spans, SPAN_S // 10)[: len(windows)]
        return recalls(labels, column(windows, "activity"))

    def on_test(self):
        windows = self.edge("classify", self.parts / "test")
        return recalls(truth(windows), column(windows, "activity"))

    def mean_on_test(self):
        return np.mean([*self.on_test().values()])


def judged(check, true):
    """Return the estimate, the true score, and whether the weakest is among the two named."""
    scored = [each["activity"] for each in check["activities"] if each["recall"] is not None]
    named = min(true[name] for name in scored[:2]) == min(true[name] for name in scored)
    return 100 * check["recall"], np.mean([true[name] for name in scored]), named


def prepare(home, days, rng, scratch):
    """Return a folder with the home's parts and a recording, by microphones; and its spans."""
    spans = np.concatenate([rng.permutation(ACTIVITIES) for _ in range(SPANS_AN_ACTIVITY)])
    array, mono = scratch / "array", scratch / "mono"
    array.mkdir()
    for part in ("teach", "test", "more"):
        (array / part).symlink_to((home / part).resolve())
        changed(home / part, mono / part, lambda samples: samples[:, 0])
    with (
        soundfile.SoundFile(array / "day.wav", "w", RATE, 4) as four,
        soundfile.SoundFile(mono / "day.wav", "w", RATE, 1) as one,
    ):
        for block in days.play([(name, SPAN_S) for name in spans]):
            four.write(block)
            one.write(block[:, 0])
    return {"array": array, "one microphone": mono}, spans


def measure(home, days, model, with_advice):
    """Yield the name of a condition, its estimates by what `check` saw, and the gains."""
    rng = np.random.default_rng(int(home.name.removeprefix("home-")))
    choices = {"nine taught": ACTIVITIES, "four taught": rng.permutation(ACTIVITIES)[:4]}
    with TemporaryDirectory() as folder:
        by_microphones, spans = prepare(home, days, rng, Path(folder))
        for microphones, parts in by_microphones.items():
            for how_many, taught in choices.items():
                trial = Trial(parts, model, folder)
                trial.teach([f for name in taught for f in sorted(parts.glob(f"teach/{name}/*"))])
                true, listener = trial.on_test(), trial.copy()
                heard = listener.listen(spans)
                estimates = {
                    "lessons alone": judged(trial.edge("check")[0], true),
                    "after listening": judged(listener.edge("check")[0], heard),
                    "labelled folder": judged(trial.edge("check", parts / "test")[0], true),
                }
                after = advice_against_chance(trial, listener, rng) if with_advice else {}
                gains = {name: mean - np.mean([*true.values()]) for name, mean in after.items()}
                yield f"{microphones}, {how_many}", estimates, gains


def advice_against_chance(trial, listener, rng):
    def at_random(draw):
        taught = (trial.copy().teach_more(draw()) for _ in range(RANDOM_DRAWS))
        return np.mean([each.mean_on_test() for each in taught])

    return {
        "advice": trial.copy().follow_advice().mean_on_test(),
        "advice after listening": listener.follow_advice().mean_on_test(),
        "one random activity": at_random(lambda: [rng.choice(ACTIVITIES)] * MINUTES),
        "five random minutes": at_random(lambda: rng.choice(ACTIVITIES, MINUTES)),
    }


def real_home(sites, model):
    """Teach the first two minutes of each sound of a real home, or the last, and test the rest."""
    with (sites / "manifest.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["group"] == REAL_HOME]
    for name, order in (("first", rows), ("last", rows[::-1])):
        parts, seen = {"teach": [], "test": []}, Counter()
        for row in order:
            seen[activity := row["activity"]] += 1
            part = "teach" if seen[activity] <= 2 * WINDOWS_A_MINUTE else "test"
            parts[part].append((sites / row["file"], activity))
        with TemporaryDirectory() as folder:
            trial = Trial(Path(folder), model, folder)
            linked(trial.parts / "test", parts["test"])
            trial.edge("teach", linked(trial.parts / "teach", parts["teach"]))
            estimate, true, _ = judged(trial.edge("check")[0], trial.on_test())
        print(f"{REAL_HOME}, lessons alone, the {name} taught: {estimate:.1f}, truly {true:.1f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote, with `more`")
    parser.add_argument("sounds", type=Path, help="the sounds that it was given")
    parser.add_argument("--seed", type=int, default=0, help="the seed that it was given")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--no-advice", action="store_true", help="measure only the estimates")
    parser.add_argument("--sites", type=Path, help="real recordings, for one real home too")
    args = parser.parse_args()
    if args.sites:
        real_home(args.sites, args.model)
    clips = read_sounds(args.sounds, ["4"])
    estimates, gains = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for home in sorted(args.homes.glob("home-*")):
        days = Days(*furnish(clips, args.seed, int(home.name.removeprefix("home-")), "test"))
        for condition, by_view, by_choice in measure(home, days, args.model, not args.no_advice):
            for view, result in by_view.items():
                estimates[f"{view}: {condition}"].append(result)
            for choice, gain in by_choice.items():
                gains[condition][choice].append(gain)
                gains["all"][choice].append(gain)
    print(f"{'':<46}estimate  truth  within 5  weakest named  error in each home")
    for name, results in sorted(estimates.items()):
        estimate, true, named = np.array(results).T
        errors, homes = estimate - true, len(results)
        print(
            f"{name:<46}{estimate.mean():8.1f}{true.mean():7.1f}"
            f"{np.sum(abs(errors) <= 5):5} of {homes}{named.sum():10.0f} of {homes} ",
            *(f"{error:+.1f}" for error in errors),
        )
    for condition, by_choice in gains.items():
        means = (f"{choice} {np.mean(some):+.1f}" for choice, some in by_choice.items())
        print(f"five more minutes, {condition}: {', '.join(means)}")


if __name__ == "__main__":
    main()
