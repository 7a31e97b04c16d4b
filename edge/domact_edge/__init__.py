"""All that runs on the board: audio in, activities out."""

import os

# onnxruntime's Linux wheels report home unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
