"""A dock widget that segments an image layer and adds the result as labels."""

from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, Container, Label, PushButton, create_widget
from napari.layers import Image, Labels
from napari.qt.threading import create_worker
from napari.viewer import Viewer

from figureground.batch.options import CUE_NAMES
from figureground.runtime.arrays import Array
from figureground.runtime.limits import check_image_size

_GEOMETRY_ATTRIBUTES = "scale", "translate", "rotate", "shear", "affine", "units", "axis_labels"


class SegmentWidget(Container):  # type: ignore[misc]
    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.image = ComboBox(label="Image", choices=partial(self._list_layers, Image))
        self.scribbles = ComboBox(
            label="Scribbles", choices=partial(self._list_layers, Labels), nullable=True,
            tooltip="A labels layer: each label that you paint grows into one segment",
        )  # fmt: skip
        self.cues = ComboBox(label="Cues", choices=CUE_NAMES)
        self.time = create_widget(
            False, label="The first of 3 axes is time", options={"tooltip": "Otherwise it is depth"}
        )
        self.button, self.status = PushButton(text="Segment"), Label()
        self.status.native.setWordWrap(True)
        controls = [self.image, self.scribbles, self.cues, self.time, self.button, self.status]
        super().__init__(widgets=controls)
        self.button.clicked.connect(self.start_segmentation)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed):
            event.connect(self.reset_choices)

    def _list_layers(self, layer_type: type[Any], _: Any) -> list[tuple[str, Any]]:
        return [
            (layer.name, layer) for layer in self.viewer.layers if isinstance(layer, layer_type)
        ]

    def start_segmentation(self) -> None:
        image, scribbles = self.image.value, self.scribbles.value
        if image is None:
            self.status.value = "Open an image first"
            return
        has_time_label = str(image.axis_labels[0]).lower() in ("t", "time")
        is_series = image.ndim > 3 or (image.ndim == 3 and (self.time.value or has_time_label))
        # Copy the scribbles, because the user can keep painting while the worker runs.
        seeds = None if scribbles is None else np.array(_get_full_resolution_data(scribbles))
        self.button.enabled, self.status.value = False, "Segmenting…"
        kind, cues = "objects" if seeds is None else "segments", self.cues.value
        arguments = (
            _get_full_resolution_data(image),
            image.rgb,
            abs(image.scale),
            seeds,
            cues,
            is_series,
        )
        handlers = {"returned": partial(self._add_result, image, kind), "errored": self._show_error}
        create_worker(_segment_layer, *arguments, _connect=handlers)

    def _add_result(self, image: Image, kind: str, labels: Array) -> None:
        geometry = {name: getattr(image, name) for name in _GEOMETRY_ATTRIBUTES}
        self.viewer.add_labels(labels, name=f"{image.name} {kind}", **geometry)
        self.button.enabled, self.status.value = True, "" if labels.any() else "Found no objects"

    def _show_error(self, error: Exception) -> None:
        self.button.enabled, self.status.value = True, str(error)


def _get_full_resolution_data(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _segment_layer(
    pixels: Any, is_rgb: bool, scale: Array, seeds: Array | None, cues: str, is_series: bool
) -> Array:
    """Return the object labels, or the seeded segment labels if ``seeds`` is not None."""
    from figureground.api.segment import segment

    shape = tuple(pixels.shape[: len(scale)])
    if seeds is not None and seeds.shape != shape:
        raise ValueError(f"the scribbles layer has shape {seeds.shape}; expected {shape}")
    if is_series:
        labels = np.zeros(shape, np.int32)
        for time_index, frame in enumerate(labels):
            if seeds is None or seeds[time_index].any():
                frame_seeds = None if seeds is None else seeds[time_index]
                frame[:] = _segment_layer(
                    pixels[time_index], is_rgb, scale[1:], frame_seeds, cues, len(scale) > 4
                )
        return labels
    check_image_size(shape, 3 if is_rgb else 1, False)  # before loading a lazy array
    values = np.asarray(pixels)[..., :3] if is_rgb else np.asarray(pixels)[..., None]
    scene = segment(values, cues=cues, seeds=seeds, spacing=scale, channel_axis=-1)
    return np.asarray(scene.objects if seeds is None else scene.labels)
