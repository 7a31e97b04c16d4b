"""Holds all that runs on the board, from audio to activities."""

import os

# onnxruntime's Linux wheels report home unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
