"""Input files and subprocesses for the batch tests."""

import os
import subprocess
import sys

import numpy as np
from helpers import make_discs
from PIL import Image

import figureground as fg


def write_disc_image(path, seed=0):
    """Write a 64x64 image with ``1 + seed % 3`` discs, and return ``path``."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(make_discs(1 + seed % 3, 64, seed)[0].clip(0, 1) * 255)).save(path)
    return path


def read_pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def read_tree(directory):
    """Return the content of every file under ``directory``, by relative path."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def get_statuses(*arguments, **options):
    return [result.status for result in fg.segment_files(*arguments, **options)]


def start_command(name, *arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "figureground", name, "--json", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )
