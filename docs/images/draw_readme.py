"""Render the README's image with default options. Run it with `make picture`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_image

import figureground as fg
from figureground.pipeline.overview import map_depth_to_colours

photo = load_sample_image("china.jpg")
scene = fg.segment(photo)

figure = Figure((16, 3.4), layout="constrained")
original, cutout, segments, depth = panels = figure.subplots(1, 4)
original.imshow(photo)
checkerboard = (np.indices(scene.figure.shape) // 16).sum(axis=0) % 2
cutout.imshow(checkerboard, "gray", vmin=-9, vmax=1)
cutout.imshow(fg.cutout(photo))
colours = np.array([photo[scene.labels == n].mean(axis=0) for n in np.unique(scene.labels)])
segment_image = np.where(scene.boundaries[..., None] > 0.5, 255, colours[scene.labels - 1])
segments.imshow(segment_image.astype(np.uint8))
depth.imshow(map_depth_to_colours(scene.phase))
titles = "Photo", "Cut-out", "Segments", "Depth: lighter is nearer"
for panel, title in zip(panels, titles, strict=True):
    panel.set_title(title, fontsize=17)
    panel.set_axis_off()
path = Path(__file__).with_name("readme.jpg")
figure.savefig(path, dpi=110, bbox_inches="tight", pil_kwargs={"quality": 88})
