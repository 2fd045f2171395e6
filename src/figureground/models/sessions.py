"""ONNX Runtime sessions. No other module imports ``onnxruntime``."""

import ctypes
import os
from pathlib import Path
from typing import Any

from figureground.runtime.arrays import Array
from figureground.runtime.cores import get_thread_count

BUNDLED_DIRECTORY = Path(__file__).parents[1] / "weights"

#: A photo has too few patches to benefit from more threads.
_MAX_THREAD_COUNT = 8

type Session = Any  # onnxruntime.InferenceSession, which is imported lazily


def get_inference_thread_count() -> int:
    return min(get_thread_count(), _MAX_THREAD_COUNT)


def create_session(
    path: Path, thread_count: int = 1, initializers: dict[str, Array] | None = None
) -> Session:
    """Load the ONNX model at ``path`` with telemetry disabled. The session is never freed.

    ``initializers`` are the tensors that the file declares as external. ``thread_count`` includes
    the calling thread.
    """
    # Official builds send telemetry and store a device ID unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller imported onnxruntime first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    # Spinning threads would take cores from the numba kernels.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it allocates a new arena for each input shape
    if initializers:
        tensors = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, initializers.values()))
        options.add_external_initializers(list(initializers), tensors)
    session = onnxruntime.InferenceSession(
        path.read_bytes(), options, providers=["CPUExecutionProvider"]
    )
    # The destructor joins the session's threads, which would deadlock in a forked child.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    return session
