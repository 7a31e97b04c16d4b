"""A PyTorch model as INT8 ONNX."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from onnxruntime import quantization
from torch import nn

from domact_edge.models.runtime import INPUT, OUTPUTS
from domact_edge.ndarrays import Floats


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Floats) -> None:
        self._feeds = ({INPUT: each[None]} for each in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def export_int8(model: nn.Module, calibration: Floats) -> bytes:
    """Convolutions become INT8. Routing, LSTMs and the heads cost little and stay in float."""
    with TemporaryDirectory() as folder, _quiet():
        plain, quantized = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            model.eval(),
            (torch.from_numpy(calibration[:1]),),
            plain,
            input_names=[INPUT],
            output_names=OUTPUTS,
            opset_version=18,
            external_data=False,
            verbose=False,
        )
        quantization.quantize_static(
            plain,
            quantized,
            _Calibration(calibration),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Relu", "MaxPool"],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # without it x86 saturates, and disagrees with Arm
        )
        return _without_provenance(onnx.load(quantized))


def _without_provenance(model: onnx.ModelProto) -> bytes:
    """The exporter notes stack traces, and with them the paths of the machine that ran it."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    for tensor in graph.initializer:
        del tensor.metadata_props[:]
    model.ir_version = 9  # the newest that older onnxruntime builds, such as Jetson's, can read
    content: bytes = model.SerializeToString()
    return content


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
