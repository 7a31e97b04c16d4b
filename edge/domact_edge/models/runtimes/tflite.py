"""TFLite, under `ai-edge-litert` or its forerunner `tflite-runtime`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from domact_edge.models.runtimes.interface import installed_package
from domact_edge.ndarrays import Floats

STDERR = 2


class TfliteModel:
    def __init__(self, content: bytes) -> None:
        package = installed_package("tflite")
        self.ran_on = f"{package}, CPU".replace("_", "-")
        with stderr_silenced():  # it announces its delegate, and has no setting against that
            interpreter = import_module(f"{package}.interpreter").Interpreter
            self._interpreter = interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        self._interpreter.set_tensor(self._input, features[None])
        self._interpreter.invoke()
        scores, embedding = (self._interpreter.get_tensor(index)[0] for index in self._outputs)
        return scores, embedding


@contextmanager
def stderr_silenced() -> Iterator[None]:
    """Also for what C++ writes."""
    saved, nowhere = os.dup(STDERR), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, STDERR)
        yield
    finally:
        os.dup2(saved, STDERR)
        os.close(saved)
        os.close(nowhere)
