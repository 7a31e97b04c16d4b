"""Runs a model under onnxruntime."""

import onnxruntime

from domact_edge.ndarrays import Floats

INPUT = "features"
OUTPUTS = ("scores", "embedding")
ERRORS_ONLY = 3


class OnnxModel:
    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = ERRORS_ONLY
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        """One window's scores, which sum to 1, and its embedding."""
        scores, embedding = self._session.run(OUTPUTS, {INPUT: features[None]})
        return scores[0], embedding[0]
