"""Says which step of the pipeline decided a window's answer."""

from typing import Literal

from domact_edge.core.ndarrays import Doubles, Floats

Cause = Literal["sound", "sound_model", "lesson", "place"]


def decided_by(sound: Floats, sound_model: Floats, lesson: Doubles, place: Doubles) -> Cause:
    """Return the last step that changed the likeliest activity, or `sound` if none did.

    The arguments are the scores after each step, in the order that the steps run.
    """
    if place.argmax() != lesson.argmax():
        return "place"
    if lesson.argmax() != sound_model.argmax():
        return "lesson"
    return "sound_model" if sound_model.argmax() != sound.argmax() else "sound"
