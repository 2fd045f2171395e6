"""The napari plug-in, with offscreen Qt."""

import threading

import numpy as np
import pytest

from benchmarks.cell_images import compute_object_f1, generate_touching_balls
from figureground.api import segment as segmentation

pytestmark = pytest.mark.napari


@pytest.fixture
def widget(qtbot):
    """Loaded through the plug-in manifest. The viewer has no canvas, which would need OpenGL."""
    from napari.components import ViewerModel
    from npe2 import PluginManifest
    from npe2.manifest.utils import import_python_name

    (command,) = PluginManifest.from_distribution("figureground").contributions.commands
    instance = import_python_name(command.python_name)(ViewerModel())
    qtbot.addWidget(instance.native)
    return instance


def run_segmentation(widget, qtbot):
    widget.button.native.click()
    assert not widget.button.enabled
    qtbot.waitUntil(lambda: widget.button.enabled, timeout=120_000)
    return widget.viewer.layers[-1]


def test_volume_labels_inherit_the_layer_geometry(widget, qtbot, monkeypatch):
    threads, segment = [], segmentation.segment

    def record_thread(*arguments, **options):
        threads.append(threading.current_thread())
        return segment(*arguments, **options)

    monkeypatch.setattr(segmentation, "segment", record_thread)
    image, truth = generate_touching_balls((24, 64, 64), 8, (2, 1, 1))
    widget.viewer.add_image(image, scale=(1, 0.5, 0.5), translate=(0, 7, 9), units="um")
    layer = run_segmentation(widget, qtbot)
    assert (
        compute_object_f1(layer.data, truth) > 0.9
        and threads
        and threading.main_thread() not in threads
    )
    assert list(layer.scale) == [1, 0.5, 0.5] and list(layer.translate) == [0, 7, 9]


def test_time_points_are_segmented_independently(widget, qtbot):
    images, truths = zip(
        *(generate_touching_balls((128, 128), seed=seed) for seed in (0, 1)), strict=True
    )
    widget.viewer.add_image(np.array(images))
    widget.time.value = True
    assert (
        min(map(compute_object_f1, run_segmentation(widget, qtbot).data, truths, strict=True)) > 0.9
    )


def test_scribbles_grow_into_segments(widget, qtbot):
    image, seeds = np.zeros((60, 60)), np.zeros((60, 60), np.uint8)
    image[20:40, 20:40], seeds[30, 25:35], seeds[5, 5:50] = 1, 3, 7
    widget.viewer.add_image(image)
    widget.scribbles.value = widget.viewer.add_labels(seeds)
    assert np.mean(run_segmentation(widget, qtbot).data == np.where(image, 3, 7)) > 0.99


def test_error_is_shown_and_adds_no_layer(widget, qtbot):
    image = widget.viewer.add_image(np.zeros((60, 60)))
    image.data[3, 4] = np.nan
    assert run_segmentation(widget, qtbot) is image and "NaN" in widget.status.value
