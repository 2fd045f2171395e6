"""The training command on tiny generated data. Run with ``make test-training``."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import io, ndimage
from skimage import data, segmentation

from benchmarks.cell_images import generate_touching_balls
from figureground.editing.refinement import refine_mask
from figureground.imaging.normalize import normalize_image
from figureground.imaging.rgba import convert_to_rgba
from figureground.models.config import ModelConfig
from figureground.models.sessions import BUNDLED_DIRECTORY
from figureground.models.store import Models
from figureground.pipeline.cutout import cut_out_mask
from figureground.pipeline.segmenter import Segmenter
from training.constants.initial import INITIAL_CONFIG

pytestmark = pytest.mark.training

SIZE_OPTIONS = "--step-count=2", "--batch-size=2", "--synthetic-count=4", "--round-count=1"


def generate_photo(seed):
    """Return a textured disc (label 1) in front of a textured background (label 0)."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((96, 144))
    mask = np.hypot(y - rng.uniform(40, 56), x - rng.uniform(100, 110)) < rng.uniform(22, 28)
    grey = np.where(mask, data.gravel()[:96, :144], data.grass()[:96, :144])
    tints = np.array([[0.3, 0.8, 0.3], [1, 0.5, 0.3]]) * rng.uniform(0.8, 1, 3)
    labels = mask.astype(np.uint8)
    return np.uint8(grey[..., None] * tints[labels]), labels


def write_bsds_sample(directory, name, image, labels):
    for subdirectory in ("train", "ownership"):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(directory / f"train/{name}.jpg", quality=95)
    annotation = {"Segmentation": labels + 1, "Boundaries": segmentation.find_boundaries(labels)}
    annotations = np.array([annotation] * 2, dtype=object)
    io.savemat(directory / f"train/{name}.mat", {"groundTruth": annotations})
    sides = np.where(labels > 0, 1, -1)[None]
    np.savez(directory / f"ownership/{name}.npz", seg=labels + 1, fg=sides)


def write_labelled_sample(directory, name, image, labels):
    directory.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(directory / f"{name}.webp", lossless=True)
    Image.fromarray(labels).save(directory / f"{name}.png")


def write_datasets(directory):
    from training.cells.examples import LABELLED_SETS  # it needs the training libraries

    for index in range(5):  # the fifth BSDS photo is the held-out one
        write_bsds_sample(directory / "bsds", index, *generate_photo(index))
    for index in range(2):
        image, labels = generate_photo(10 + index)
        write_labelled_sample(directory / "subjects/train", index, image, labels > 0)
        write_labelled_sample(directory / "edges/train", index, image, labels > 0)
        alpha = ndimage.gaussian_filter(255 * labels, 2)
        write_labelled_sample(directory / "mattes/train", index, image, alpha)
        write_labelled_sample(directory / "objects/train", index, image, labels)
        distance = np.uint8(np.where(labels[::2, ::2], 60, 180))
        write_labelled_sample(directory / "rooms/train", index, image, distance)
        cells, cell_labels = generate_touching_balls((64, 64), seed=index)
        pixels = np.uint8(np.clip(ndimage.gaussian_filter(cells, 0.5), 0, 1) * 255)
        pixels = 255 - pixels if index else pixels  # a light background, as in cytology
        for subdirectory, _ in LABELLED_SETS.values():
            write_labelled_sample(directory / subdirectory, index, pixels, np.uint16(cell_labels))


def run_training(directory, *stages):
    arguments = directory / "data", *stages, "--runs", directory / "runs", *SIZE_OPTIONS
    process = subprocess.run(
        [sys.executable, "-m", "training", *arguments, "--weights", directory / "weights"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture(scope="module")
def training_directory(tmp_path_factory):
    directory, bundled_files = tmp_path_factory.mktemp("training"), read_files(BUNDLED_DIRECTORY)
    write_datasets(directory / "data")
    run_training(directory)
    assert read_files(BUNDLED_DIRECTORY) == bundled_files
    return directory


def test_training_rebuilds_every_bundled_file(training_directory):
    trained, bundled = read_files(training_directory / "weights"), read_files(BUNDLED_DIRECTORY)
    assert trained.keys() == bundled.keys()
    # The backbone's graph has no trained values.
    assert {name for name in bundled if trained[name] == bundled[name]} <= {"backbone.onnx"}
    assert ModelConfig.load(training_directory / "weights") != INITIAL_CONFIG


@pytest.mark.parametrize("cues", ["auto", "objects", "learned", "classic", "cells"])
def test_segmenter_runs_the_trained_weights(training_directory, cues):
    segmenter = Segmenter.from_models(Models(training_directory / "weights"))
    pixels, labels = generate_photo(seed=20)
    features = segmenter.encode_image(normalize_image(pixels, None, None, None), cues)
    scene = segmenter.segment_features(features)
    assert cues in ("auto", scene.cues)
    assert scene.labels.shape == labels.shape and scene.labels.min() == 1
    assert np.isfinite(scene.phase).all()


def test_refiner_runs_the_trained_weights(training_directory):
    pixels, labels = generate_photo(seed=20)
    models = Models(training_directory / "weights")
    mask = refine_mask(models, convert_to_rgba(pixels), labels > 0, True, locked=None)
    assert (mask == (labels > 0)).mean() > 0.95  # it starts as a copy of the mask
    cut_out_mask(Segmenter.from_models(models), rgba := convert_to_rgba(pixels), labels > 0, None)
    assert ((rgba[..., 3] > 127) == (labels > 0)).mean() > 0.9


@pytest.mark.parametrize("name", ["selection_perceptron", "correction_perceptron"])
def test_trained_perceptrons_accept_the_bundled_feature_count(training_directory, name):
    feature_count = len(getattr(Models(), name).layers[0][0])
    perceptron = getattr(Models(training_directory / "weights"), name)
    logits = perceptron.predict_logits(np.ones((3, feature_count)))
    assert logits.shape == (3,) and np.isfinite(logits).all()


def test_repeated_command_resumes_from_checkpoints(training_directory):
    expected = read_files(training_directory / "weights")
    for name in ("cells.onnx", "router.onnx", "arbiter.npz", "config.json"):
        (training_directory / "weights" / name).unlink()
    output = run_training(training_directory, "cells", "router", "arbiter", "constants")
    assert "step 2:" not in output and "fitting" not in output
    assert read_files(training_directory / "weights") == expected


def test_interrupted_training_matches_uninterrupted_training(tmp_path, monkeypatch):
    import torch

    from training import loop, optimiser

    monkeypatch.setattr(optimiser, "_CHECKPOINT_INTERVAL", 2)
    generator = torch.Generator().manual_seed(0)
    batches = [
        {"input": torch.randn(2, 3, 8, 8, generator=generator), "step": torch.tensor(step)}
        for step in range(6)
    ]

    def train_convolution(checkpoint_name, interrupted_step=None):
        def compute_losses(network, batch):
            if batch["step"] == interrupted_step:
                raise InterruptedError
            return network(batch["input"]).square().mean()[None]

        torch.manual_seed(0)
        network = torch.nn.Conv2d(3, 4, 3)
        initial_weight = network.weight.detach().clone()
        loop.train_network(
            network,
            partial(loop.load_batches, batches),
            compute_losses,
            kernels=[network.weight],
            learning_rate=0.1,
            weight_decay=0.1,
            step_count=len(batches),
            checkpoint_path=tmp_path / checkpoint_name,
        )
        assert not torch.equal(network.weight, initial_weight)
        return network.state_dict()

    with pytest.raises(InterruptedError):
        train_convolution("resumed.pt", interrupted_step=3)
    # Step 0 is in the checkpoint, so it must not run again.
    resumed = train_convolution("resumed.pt", interrupted_step=0)
    torch.testing.assert_close(resumed, train_convolution("uninterrupted.pt"), rtol=0, atol=0)
