"""Random sequences of what users do, against a plain model of what the home should then hold."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from domact_edge.audio.demo import SCENES
from domact_edge.control import requests
from domact_edge.control.client import Client
from domact_edge.core.errors import DomactError
from domact_edge.models.bundle import Bundle
from domact_edge.mqtt.offline import withdraw_forgotten
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.bundles import staged
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.home import Home
from domact_edge.storage.rescue import back_up
from rig import demo_sound, other_weights, piano, wait_until
from stepped import MIDNIGHT_S, Stepped, discovered, stored_bytes

SECRETS = ["Zither", "Xylophonist", "Quilting"]
NAMES = st.sampled_from([*SECRETS, "cooking"])
OCCUPIED = st.sampled_from([None, True, False])
SOUNDS = dict(
    zip(
        SECRETS,
        (
            piano(1)[:, :1],
            demo_sound("working", microphones=1),
            demo_sound("vacuum_cleaner", microphones=1),
        ),
        strict=True,
    ),
    cooking=demo_sound("cooking", microphones=1),
)


@dataclass
class Step:
    """One thing that the user taught. With no name, it took a cluster's name away."""

    id: int
    name: str
    occupied: bool | None
    windows: int
    cluster: int | None = None
    undone_with: list[int] = field(default_factory=list)


class Household(RuleBasedStateMachine):
    def __init__(self, scratch, mosquitto, other_bundle):
        super().__init__()
        self.folder, self.mosquitto = Path(mkdtemp(dir=scratch)), mosquitto
        self.bundles = [Bundle(), Bundle(other_bundle)]
        self.steps, self.forgotten, self.now_s, self.live = [], set(), MIDNIGHT_S, None
        self.bundle, self.next_id = self.bundles[0], 1

    def teardown(self):
        if self.live:
            self.live.close()
        shutil.rmtree(self.folder)

    def start(self):
        self.live = Stepped(self.folder, self.mosquitto.url, start_epoch_s=self.now_s)

    def play(self, sound):
        self.live.play(sound)
        self.now_s += len(sound) / 16_000

    def ask(self, request):
        """As the command line does it: through the daemon, or else directly. None if refused."""
        if self.live:
            return reply if (reply := self.live.ask(request, ok=None)).ok else None
        client = Client(self.folder)
        try:
            reply = client.ask(request)
            if request.erases:
                withdraw_forgotten(client.writer, {})
            return reply
        except DomactError:
            return None
        finally:
            if client.writer:
                client.writer.home.close()

    def taught(self, name, occupied, windows, cluster=None):
        self.steps.append(Step(self.next_id, name, occupied, windows, cluster))
        self.next_id += 1
        self.forgotten.discard(name)
        return self.steps[-1]

    def standing(self):
        latest = {step.cluster: step for step in self.steps}
        return [
            s for s in self.steps if s.name and (latest[s.cluster] is s if s.cluster else s.windows)
        ]

    def clusters(self):
        return [each["id"] for each in self.ask(requests.ListClusters()).details["clusters"]]

    @initialize()
    def listen_and_discover(self):
        self.start()
        self.listen()
        self.discover(4)

    @precondition(lambda self: self.live)
    @rule()
    def listen(self):
        self.play(demo_sound(*sorted([*SCENES] * 3), microphones=1))

    @precondition(lambda self: self.live)
    @rule(
        name=NAMES,
        occupied=OCCUPIED,
        windows=st.integers(0, 3),
        stop=st.booleans(),
        record=st.booleans(),
    )
    def teach_live(self, name, occupied, windows, stop, record):
        assert self.ask(requests.StartLesson(name, 5, occupied))
        assert not record or self.ask(requests.StartRecording(name, 0.25))
        self.taught(name, occupied, windows)
        for _ in range(windows):
            self.play(SOUNDS[name])
        if stop:
            assert self.ask(requests.StopLesson())
            assert not record or self.ask(requests.StopRecording()) or windows > 1
        else:
            self.stop(crash=True)

    @precondition(lambda self: self.live)
    @rule(name=NAMES, occupied=OCCUPIED)
    def teach_recent(self, name, occupied):
        self.play(np.tile(SOUNDS[name], (2, 1)))
        assert self.ask(requests.TeachRecent(name, 1 / 3, occupied))
        self.taught(name, occupied, 2)

    @rule(names=st.lists(NAMES, min_size=1, max_size=2, unique=True), occupied=OCCUPIED)
    def teach_folder(self, names, occupied):
        analyser, together = Learner(Home()).analyser, []
        for name in names:
            example = analyser(SOUNDS[name].T.astype("f4")).features.compact().pack()
            first = together[0] if together else None
            assert self.ask(requests.Learn(name, self.bundle.id, [example] * 2, occupied, first))
            step = self.taught(name, occupied, 2)
            together.append(step.id)
            step.undone_with = together

    @rule(choice=st.integers(0, 3), name=NAMES | st.just(""), occupied=OCCUPIED)
    def name_a_cluster(self, choice, name, occupied):
        if clusters := self.clusters():
            cluster = clusters[choice % len(clusters)]
            exemplars = len(Home(self.folder).examples.of_cluster(cluster))
            assert self.ask(requests.NameCluster(cluster, name, occupied))
            self.taught(name, occupied, exemplars, cluster)

    @rule(count=st.integers(2, 5))
    def discover(self, count):
        self.ask(requests.Sync())
        try:
            request = discovered(Learner(Home(self.folder)), count)
        except DomactError:  # too little history
            return
        assert self.ask(request)
        active = self.clusters()
        for step in self.steps:
            step.name = step.name if step.cluster in (None, *active) else ""

    @rule()
    def undo(self):
        assert bool(self.ask(requests.Undo())) == bool(self.steps)
        if self.steps:
            last = self.steps.pop()
            self.steps = [step for step in self.steps if step.id not in last.undone_with]
            for step in self.steps:  # an earlier name comes back with the exemplars that are left
                if step.cluster and step.cluster == last.cluster:
                    step.windows = 0

    @precondition(lambda self: self.standing())
    @rule(choice=st.integers(0, 9))
    def forget_a_lesson(self, choice):
        gone = self.standing()[choice % len(self.standing())]
        assert self.ask(requests.ForgetLesson(gone.id))
        self.steps = [s for s in self.steps if s is not gone and (s.cluster or 0) != gone.cluster]

    @rule(name=NAMES, shouted=st.booleans())
    def forget_an_activity(self, name, shouted):
        named = {step.cluster for step in self.standing() if step.name == name and step.cluster}
        reply = self.ask(requests.Forget(Erasure(name.upper() if shouted else name)))
        assert reply or not any(step.name == name for step in self.steps)
        left = {each.id for each in Home(self.folder).clusters.all()} - named
        self.steps = [s for s in self.steps if s.name != name and s.cluster in (None, *left)]
        self.forgotten |= {name} & set(SECRETS)

    @rule(minutes=st.sampled_from([1, 600]))
    def forget_history(self, minutes):
        assert self.ask(requests.Forget(Erasure(span=(self.now_s - 60 * minutes, 1e12))))
        assert all(
            at_s < self.now_s - 60 * minutes for at_s, *_ in Home(self.folder).journal.spans()
        )

    @rule()
    def forget_everything(self):
        assert self.ask(requests.Forget(Erasure(everything=True)))
        self.steps, self.forgotten = [], set(SECRETS)
        assert not self.clusters()

    @rule()
    def change_the_bundle(self):
        self.bundle = self.bundles[self.bundle is self.bundles[0]]
        with staged(self.folder, self.bundle) as copy:
            reply = self.ask(requests.UseBundle(str(copy.relative_to(self.folder))))
        assert reply.details["bundle"] == self.bundle.id

    @precondition(lambda self: self.live)
    @rule(crash=st.booleans())
    def stop(self, crash):
        self.live.crash() if crash else self.live.close()
        self.live = None

    @rule(upgrade=st.booleans())
    def restart(self, upgrade):
        if self.live:
            self.stop(crash=False)
        if upgrade:
            back_up(self.folder)
        self.start()
        assert self.live.on("health")[-1]["model"] == self.bundle.id

    @invariant()
    def nothing_taught_is_lost(self):
        listed, expected = self.ask(requests.ListLessons()).details["lessons"], self.standing()
        assert [(each["id"], each["activity"]) for each in listed] == [
            (s.id, s.name) for s in expected
        ]
        said = {step.name: step.occupied for step in expected if step.occupied is not None}
        for lesson, step in zip(listed, expected, strict=True):
            assert lesson["occupied"] == said.get(step.name, True)
            # A named cluster goes on gathering exemplars.
            assert (
                lesson["windows"] >= step.windows
                if step.cluster
                else lesson["windows"] == step.windows
            )
            step.windows = lesson["windows"]
        if self.live:
            options = self.live.on("config")[-1]["components"]["activity"]["options"]
            assert set(options) & set(SECRETS) == {step.name for step in expected} & set(SECRETS)

    @invariant()
    def nothing_forgotten_is_left(self):
        if not self.forgotten:
            return
        if self.live:  # the broker has all that came before a message that it acknowledges
            outlet = self.live.room.publisher.outlet
            wait_until(lambda: not outlet.problem)
            assert outlet._verify(outlet._connection) is None
        everywhere = (stored_bytes(self.folder) + self.mosquitto.retained_bytes()).lower()
        assert not [name for name in self.forgotten if name.lower().encode() in everywhere]


def test_a_home_keeps_what_it_is_taught_and_forgets_what_it_is_told_to(tmp_path, mosquitto):
    mosquitto.start("allow_anonymous true\nset_tcp_nodelay true")
    other_bundle = other_weights(tmp_path / "other")

    def household():
        mosquitto.clear_retained()
        return Household(tmp_path, mosquitto, other_bundle)

    seeded = settings(
        max_examples=20,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # shrinking a run of this length takes many minutes
    )
    run_state_machine_as_test(household, settings=seeded)
