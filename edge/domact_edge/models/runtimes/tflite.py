"""Runs models in TFLite, under `ai-edge-litert` or its forerunner `tflite-runtime`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from domact_edge.core.ndarrays import Floats
from domact_edge.models.runtimes.interface import PACKAGES, installed_package

STDERR = 2


class TfliteSession:
    """Any model with one input."""

    def __init__(self, content: bytes) -> None:
        package = installed_package("tflite") or PACKAGES["tflite"][0]
        self.ran_on = f"{package}, CPU".replace("_", "-")
        with stderr_silenced():  # it announces its delegate, and has no setting against that
            interpreter = import_module(f"{package}.interpreter").Interpreter
            self._interpreter = interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]
        self.input_shape: list[int] = self._input["shape"].tolist()

    def run(self, tensor: Floats) -> list[Floats]:
        self._interpreter.set_tensor(self._input["index"], tensor)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


class TfliteModel(TfliteSession):
    def __call__(self, features: Floats) -> list[Floats]:
        return [each[0] for each in self.run(features[None])]


@contextmanager
def stderr_silenced() -> Iterator[None]:
    """Discard what is written to stderr, also by C++."""
    saved, nowhere = os.dup(STDERR), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, STDERR)
        yield
    finally:
        os.dup2(saved, STDERR)
        os.close(saved)
        os.close(nowhere)
