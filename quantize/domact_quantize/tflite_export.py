"""A PyTorch model as INT8 TFLite.

Routing stays in float: it is far closer to PyTorch so, and tflite-runtime has no INT8 square root.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import nn

from domact_edge.core.ndarrays import Floats
from domact_edge.models.runtimes.tflite import TfliteModel
from domact_quantize.exporting import Exported, ends, quiet

CONVERTER = "litert_torch"
QUANTIZED = ("CONV_2D", "PAD")
NO_ARITHMETIC = {
    *("QUANTIZE", "DEQUANTIZE", "RESHAPE", "TRANSPOSE", "SLICE", "STRIDED_SLICE", "CONCATENATION"),
    *("GATHER", "GATHER_ND", "PAD", "SPLIT"),
}


def export_tflite(model: nn.Module, calibration: Floats, float_ends: bool) -> dict[str, Exported]:
    """By the file's suffix."""
    with TemporaryDirectory() as folder, quiet():
        import litert_torch  # takes seconds, and is an extra of its own
        from ai_edge_quantizer import calibrator, qtyping, quantizer, recipe_manager
        from ai_edge_quantizer.utils.qsv_utils import min_max_update

        plain = str(Path(folder, "float.tflite"))
        litert_torch.convert(model.eval(), (torch.from_numpy(calibration[:1]),)).export(plain)
        recipe = recipe_manager.RecipeManager()
        for name in QUANTIZED:
            recipe.add_static_config(".*", qtyping.TFLOperationName(name), 8, 8)
        for output in ends(_convolution_outputs(plain)) if float_ends else []:
            recipe.add_quantization_config(
                f"^{re.escape(output)};?$",
                qtyping.TFLOperationName.CONV_2D,
                algorithm_key=recipe_manager.AlgorithmName.NO_QUANTIZE,
            )
        # By default it averages the windows' ranges, and so clips every loud one.
        ranges = calibrator.Calibrator(plain, num_threads=1, qsv_update_func=min_max_update)
        ranges.calibrate(
            {"serving_default": [{"args_0": each[None]} for each in calibration]}, recipe
        )
        result = quantizer.Quantizer(plain, recipe.get_quantization_recipe()).quantize(
            ranges.get_model_qsvs(), enable_progress_report=False
        )
        content = bytes(result.quantized_model)
        return {"tflite": Exported(content, TfliteModel(content), _float_operators(content))}


def _convolution_outputs(path: str) -> list[str]:
    """A recipe knows an operator by the name of its output."""
    from ai_edge_litert.interpreter import Interpreter

    model = Interpreter(path)
    names = {each["index"]: each["name"] for each in model.get_tensor_details()}
    return [
        names[op["outputs"][0]] for op in model._get_ops_details() if op["op_name"] == "CONV_2D"
    ]


def _float_operators(content: bytes) -> list[str]:
    from ai_edge_litert.interpreter import Interpreter

    operators = Interpreter(model_content=content)._get_ops_details()
    kinds = {each["op_name"] for each in operators if np.float32 in each["result_types"]}
    return sorted(kinds - NO_ARITHMETIC)
