"""Gives one interface to onnxruntime and TFLite."""

from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_edge.models.bundle import Bundle

AUTO = "auto"
PACKAGES = {"tflite": ("ai_edge_litert", "tflite_runtime"), "onnx": ("onnxruntime",)}
"""The packages of each runtime, by its files' suffix. `auto` takes the first, which is lighter."""


class Model(Protocol):
    ran_on: str
    """The package and the processor, for people."""

    def __call__(self, features: Floats) -> list[Floats]:
        """Return one window's scores, which sum to 1, its embedding, and any scores of sounds."""


def installed_package(runtime: str) -> str | None:
    return next((package for package in PACKAGES[runtime] if find_spec(package)), None)


def usable_runtimes(bundle: Bundle, wanted: str = AUTO) -> list[str]:
    """Return the runtimes that are installed and that the bundle has files for; at least one."""
    models, files = bundle.manifest.models, bundle.manifest.checksums
    formats = [name for name in PACKAGES if all(f"{each.name}.{name}" in files for each in models)]
    if not formats or wanted not in (AUTO, *formats):
        raise DomactError(
            f"the bundle {bundle.folder} has no {wanted} models; leave out --runtime, or make it "
            "again with domact-quantize"
        )
    candidates = formats if wanted == AUTO else [wanted]
    if not (usable := [name for name in candidates if installed_package(name)]):
        package = PACKAGES[candidates[0]][0].replace("_", "-")
        raise DomactError(f"no runtime for {candidates[0]} models; run: pip install {package}")
    return usable


def load_model(bundle: Bundle, name: str, runtime: str, engines: Path | None = None) -> Model:
    """Load one of a bundle's models. `engines` is where TensorRT may keep what it builds."""
    try:
        if runtime == "onnx":
            from domact_edge.models.runtimes.onnx import from_bundle

            return from_bundle(bundle, name, engines)
        from domact_edge.models.runtimes.tflite import TfliteModel

        return TfliteModel(bundle.read(f"{name}.tflite"))
    except DomactError:
        raise
    except Exception as error:  # each runtime has its own kinds, with no common base
        raise DomactError(
            f"{installed_package(runtime)} cannot load the bundle {bundle.folder}: {error}; "
            "reinstall domact, or choose the other --runtime"
        ) from error
