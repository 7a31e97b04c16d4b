"""A PyTorch model as INT8 ONNX. All but convolutions costs little, and stays in float."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import torch
from onnxruntime import quantization
from torch import nn

from domact_edge.core.ndarrays import Floats
from domact_edge.models.runtimes.onnx import INPUT, SYMMETRIC, OnnxModel
from domact_quantize.exporting import Exported, ends, quiet

OUTPUTS = ("scores", "embedding", "sounds")
QUANTIZED = ["Conv", "Relu", "MaxPool"]
VARIANTS: dict[str, dict[str, Any]] = {
    "onnx": {"activation_type": quantization.QuantType.QUInt8},
    SYMMETRIC: {
        "activation_type": quantization.QuantType.QInt8,
        "extra_options": {
            "ActivationSymmetric": True,
            "QuantizeBias": False,  # TensorRT reads no INT32 bias
            "OpTypesToExcludeOutputQuantization": ["Conv", "Relu"],
        },
    },
}
NO_ARITHMETIC = {
    *("QuantizeLinear", "DequantizeLinear", "Reshape", "Transpose", "Slice", "Gather", "Concat"),
    *("Squeeze", "Unsqueeze", "Expand", "Shape", "Constant", "Identity", "Cast", "GatherND"),
}


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Floats) -> None:
        self._feeds = ({INPUT: each[None]} for each in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def export_onnx(model: nn.Module, calibration: Floats, float_ends: bool) -> dict[str, Exported]:
    """By the files' suffix."""
    exported, example = {}, torch.from_numpy(calibration[:1])
    with TemporaryDirectory() as folder, quiet():
        plain, quantized = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            model.eval(),
            (example,),
            plain,
            input_names=[INPUT],
            output_names=OUTPUTS[: len(model(example))],
            opset_version=18,
            external_data=False,
            verbose=False,
        )
        convolutions = [node.name for node in onnx.load(plain).graph.node if node.op_type == "Conv"]
        for suffix, options in VARIANTS.items():
            quantization.quantize_static(
                plain,
                quantized,
                _Calibration(calibration),
                quant_format=quantization.QuantFormat.QDQ,
                op_types_to_quantize=QUANTIZED,
                nodes_to_exclude=ends(convolutions) if float_ends else [],
                per_channel=True,
                reduce_range=True,  # without it x86 saturates, and disagrees with Arm
                **options,
            )
            proto = onnx.load(quantized)
            kinds = {node.op_type for node in proto.graph.node} - NO_ARITHMETIC - set(QUANTIZED)
            kinds |= {"the first and last Conv"} if float_ends and convolutions else set()
            content = _without_provenance(proto)
            exported[suffix] = Exported(content, OnnxModel(content), sorted(kinds))
    return exported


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
