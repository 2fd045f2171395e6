"""Rebuilds every bundled weight and constant: ``python -m training --help``."""

import os

# These must be set before ONNX Runtime and the hub client are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
