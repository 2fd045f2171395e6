"""The backbone: its features, its download from a local mock hub, and the fallback without it."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data

from figureground.imaging.normalize import normalize_image
from figureground.models import backbone, download, store
from figureground.pipeline.segmenter import Segmenter

#: Segments a photo twice, and prints the cue of each scene.
SEGMENT_SCRIPT = (
    "import sys, figureground as fg\nfor _ in 1, 2: print(fg.segment('photo.png', cues={!r}).cues)"
)


@pytest.fixture
def start_python(tmp_path, mock_hub, photo):
    """Start a Python process that has an empty cache and uses the mock hub."""
    Image.fromarray(photo).save(tmp_path / "photo.png")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HF_", "FIGUREGROUND_"))
    } | {"HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": "secret", "HF_ENDPOINT": mock_hub.url}

    def start_process(*arguments, **variables):
        return subprocess.Popen(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start_process


def test_features_match_reference_implementation():
    """The expected values are every 128th channel from ``transformers``, in float32."""
    rgb = data.astronaut()[:420:3, :504:3] / np.float32(255)
    patch_features, class_features = backbone.Backbone(download.fetch_weights())(rgb)
    expected = [
        [-0.06, -0.06, -0.09, -0.01, 0.6, 0.02, -0.15, 0.28, -0.21, -0.17, 0.52, 0.2],
        [1.35, 0.49, 0.58, 0.56, 2.18, -0.08, 0.39, 1.06, 0.28, 0.14, 0.68, -0.14],
    ]
    errors = np.array([class_features, patch_features[3, 7]])[:, 5::128] - expected
    assert np.sqrt(np.mean(errors**2)) < 0.2  # 8-bit quantization accounts for about 0.1


def test_preloading_creates_every_session_of_a_photo(photo, monkeypatch):
    download.fetch_weights()
    models = store.Models()
    models.preload_photo_sessions()
    for module in (store, backbone):
        monkeypatch.setattr(module, "create_session", lambda path, *_: pytest.fail(str(path)))
    image = normalize_image(photo, None, None, None)
    assert Segmenter.from_models(models).encode_image(image, "objects").object_maps is not None


def test_preloading_does_not_download(start_python, mock_hub):
    code = "from figureground.models.store import Models; Models().preload_photo_sessions()"
    assert start_python("-c", code).communicate() == ("", "")
    assert not mock_hub.requests


def test_workers_download_once_and_later_runs_make_no_request(start_python, mock_hub):
    mock_hub.content = download.fetch_weights().read_bytes()
    workers = [start_python("-m", "figureground", "fetch") for _ in range(3)]
    assert all(download.REVISION in worker.communicate()[0] for worker in workers)
    assert [method for method, _, _ in mock_hub.requests].count("GET") == 1
    url_path = f"/{download.REPOSITORY}/resolve/{download.REVISION}/{download.WEIGHTS_FILENAME}"
    for _, path, headers in mock_hub.requests:
        assert path == url_path
        assert "secret" not in str(headers) and "torch" not in str(headers)
    mock_hub.requests.clear()
    code = SEGMENT_SCRIPT.format("auto")
    code += "\nprint({'huggingface_hub', 'torch'} & sys.modules.keys())"
    assert start_python("-c", code).communicate()[0].split() == ["objects", "objects", "set()"]
    assert not mock_hub.requests


@pytest.mark.parametrize("content", [b"", b"wrong weights"])
def test_auto_falls_back_and_warns_once(start_python, mock_hub, content):
    mock_hub.content = content
    stdout, stderr = start_python("-c", SEGMENT_SCRIPT.format("auto")).communicate()
    assert stdout.split() == ["learned", "learned"] and stderr.count("figureground fetch") == 1


def test_objects_cue_fails_with_instructions(start_python):
    stdout, stderr = start_python("-c", SEGMENT_SCRIPT.format("objects")).communicate()
    assert not stdout and "figureground fetch" in stderr and download.DIRECTORY_VARIABLE in stderr


def test_user_directory_replaces_hub(start_python, mock_hub, run_command, tmp_path):
    assert run_command("fetch", "--to", tmp_path / "models")[0] == 0
    variables = {download.DIRECTORY_VARIABLE: "models"}
    stdout = start_python("-c", SEGMENT_SCRIPT.format("auto"), **variables).communicate()[0]
    assert stdout.split() == ["objects", "objects"]
    os.truncate(tmp_path / "models" / download.WEIGHTS_FILENAME, 1000)
    assert "corrupt" in start_python("-m", "figureground", "fetch", **variables).communicate()[1]
    assert not mock_hub.requests
