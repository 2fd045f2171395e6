"""Third-party telemetry is disabled."""

import os
import subprocess
import sys


def test_telemetry_is_disabled_before_onnxruntime_is_imported(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(
        "import os\nprint(os.environ.get('ORT_DISABLE_TELEMETRY'), flush=True)\nos._exit(0)"
    )
    code = "import numpy, figureground; figureground.segment(numpy.eye(60), cues='learned')"
    process = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"},
        capture_output=True,
        text=True,
    )
    assert process.stdout.strip() == "1"
