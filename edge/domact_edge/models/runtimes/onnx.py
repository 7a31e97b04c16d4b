"""Runs models in onnxruntime: on TensorRT or CUDA where the build has them, else on the CPU."""

import multiprocessing
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import onnxruntime

from domact_edge.core.ndarrays import Floats
from domact_edge.models.bundle import Bundle

INPUT = "features"
SYMMETRIC = "tensorrt.onnx"
"""The suffix of the variant whose zero points are all 0, as TensorRT needs."""
TENSORRT, CUDA, CPU = (f"{name}ExecutionProvider" for name in ("Tensorrt", "CUDA", "CPU"))
ERRORS_ONLY = 3

Provider = tuple[str, dict[str, Any]]


class OnnxModel:
    def __init__(self, content: bytes, providers: Sequence[Provider] = ((CPU, {}),)) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = ERRORS_ONLY
        # That optimizer would add INT32 biases, which TensorRT has rejected.
        disabled = ["WeightBiasQuantization"] if providers[0][0] == TENSORRT else []
        with redirect_stdout(sys.stderr):  # it prints why a provider failed, then takes the next
            self._session = onnxruntime.InferenceSession(
                content, options, list(providers), disabled_optimizers=disabled
            )
        processor = self._session.get_providers()[0].removesuffix("ExecutionProvider")
        self.ran_on = f"onnxruntime, {processor.replace('Tensorrt', 'TensorRT')}"

    def __call__(self, features: Floats) -> list[Floats]:
        return [each[0] for each in self._session.run(None, {INPUT: features[None]})]


def from_bundle(bundle: Bundle, name: str, engines: Path | None) -> OnnxModel:
    """Load the variant of a model that suits the best processor that this build has."""
    available, file = onnxruntime.get_available_providers(), f"{name}.onnx"
    providers: list[Provider] = [(each, {}) for each in (CUDA, CPU) if each in available]
    if TENSORRT in available and f"{name}.{SYMMETRIC}" in bundle.manifest.checksums:
        file = f"{name}.{SYMMETRIC}"
        options: dict[str, Any] = {"trt_int8_enable": True}
        if engines:  # building takes minutes. The cache does not notice new weights, so name it
            (cache := engines / bundle.manifest.checksums[file][:16]).mkdir(0o770, True, True)
            options |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
        providers.insert(0, (TENSORRT, options))
        if engines and not any(cache.iterdir()):
            # onnxruntime holds the GIL while it builds, which would stop the daemon's loop.
            spawn, arguments = multiprocessing.get_context("spawn"), (bundle.read(file), providers)
            (builder := spawn.Process(target=OnnxModel, args=arguments, daemon=True)).start()
            builder.join()
    return OnnxModel(bundle.read(file), providers)
