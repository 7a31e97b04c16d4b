"""Makes a lesson of the journal's windows, and gives their outputs under any bundle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from domact_edge.adaptation.anchors import carry, choose_anchors, is_within_reach
from domact_edge.features.stored import WindowFeatures
from domact_edge.models.outputs import ModelOutputs
from domact_edge.storage.anchors import Anchors, JournalWindow
from domact_edge.storage.journal import Entry


def add_to_lesson(anchors: Anchors, lesson: int, entries: Sequence[Entry]) -> None:
    """Store the journal's windows in a lesson, with anchors for each bundle that heard them."""
    for bundle in dict.fromkeys(each.bundle for each in entries):
        windows = [each.outputs for each in entries if each.bundle == bundle and each.outputs]
        for outputs in windows:
            anchors.add_window(JournalWindow(lesson, bundle, outputs))
        span = entries[0].epoch_s, entries[-1].epoch_s
        offered = list(anchors.offered(bundle, sum(span) / 2).items())
        for index in choose_anchors(windows, [outputs for _, outputs in offered]):
            example, outputs = offered[index]
            anchors.add(example, JournalWindow(lesson, bundle, outputs), span)


def outputs_under(
    bundle: str,
    analyse: Callable[[WindowFeatures], ModelOutputs],
    windows: Mapping[int, JournalWindow],
    anchors: Anchors,
) -> dict[int, ModelOutputs]:
    """Return a bundle's outputs for those of some windows that its anchors can carry to it.

    `analyse` runs that bundle, with the second opinion, which the journal's scores have had too.
    """
    groups: dict[tuple[int, str], dict[int, ModelOutputs]] = {}
    for id_, window in windows.items():
        groups.setdefault((window.lesson, window.heard_by), {})[id_] = window.outputs
    found: dict[int, ModelOutputs] = {}
    for (lesson, heard_by), heard in groups.items():
        old = anchors.of(lesson, heard_by)
        whole = {
            id_: each for id_, each in heard.items() if heard_by == bundle and len(each.ripple)
        }
        near = {id_: each for id_, each in heard.items() if is_within_reach(each, [*old.values()])}
        new = {id_: analyse(f) for id_ in old if near and (f := anchors.features(id_))}
        if new:
            carried = carry([*near.values()], [old[id_] for id_ in new], [*new.values()])
            found |= dict(zip(near, carried, strict=True))
        for id_, each in whole.items():  # they lack only the sound model's classes
            classes = found[id_].sound_classes if id_ in found else np.empty(0, np.float32)
            found[id_] = replace(each, sound_classes=classes)
    return found
