import threading

import numpy as np
import pytest
from PIL import Image
from skimage import data

import figureground as fg
from figureground.apps.cli.main import main
from tests.mock_hub import MockHub


@pytest.fixture(scope="session")
def photo():
    pixels = np.array(Image.fromarray(data.coffee()).resize((180, 120)))
    pixels.setflags(write=False)
    return pixels


@pytest.fixture(scope="session")
def scene(photo):
    return fg.segment(photo)


@pytest.fixture
def run_command(capsys):
    """Run the command in this process, and return its exit status, stdout and stderr."""

    def run_main(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run_main


@pytest.fixture
def mock_hub():
    with MockHub() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
