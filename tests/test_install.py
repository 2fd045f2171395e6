"""Install the package into a clean environment, and run it outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parents[1]


def run_process(directory, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(arguments, cwd=directory, check=True, env=environment | variables)


def install_with_pip(directory, source):
    run_process(directory, sys.executable, "-m", "venv", "env")
    requirement = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run_process(directory, "env/bin/pip", "wheel", "--quiet", "--no-deps", CHECKOUT)
        (requirement,) = directory.glob("*.whl")
    run_process(directory, "env/bin/pip", "install", "--quiet", requirement)


def install_with_make(directory):
    locations = {"UV_TOOL_DIR": directory / "tools", "UV_TOOL_BIN_DIR": directory / "env/bin"}
    run_process(CHECKOUT, "make", "install", **locations)


@pytest.mark.parametrize("source", ["wheel", "git", "make"])
def test_clean_install_segments_a_photo(tmp_path, photo, source):
    if source == "make":
        install_with_make(tmp_path)
    else:
        install_with_pip(tmp_path, source)
    Image.fromarray(photo).save(tmp_path / "photo.jpg")
    command = "env/bin/figureground", "segment", "photo.jpg", "--report", "--cutout"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    for expected_cues, variables in (("learned", offline), ("objects", {})):
        run_process(tmp_path, *command, **variables)
        assert np.asarray(Image.open(tmp_path / "out/photo/labels.png")).max() >= 3
        manifest = json.loads((tmp_path / "out/photo/figureground.json").read_bytes())
        assert manifest["summary"]["cues"] == expected_cues
