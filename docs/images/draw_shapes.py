"""Render the results of shape selection in docs/method.md. Run it with `make picture`."""

from pathlib import Path

from matplotlib.figure import Figure
from skimage import data

import figureground as fg
from benchmarks.shape_scenes import generate_kanizsa_square, generate_shape_scene
from figureground.pipeline.shape_overview import render_shape_overview

scene = generate_shape_scene([Path(data.__file__).with_name("chelsea.png")], 3, "hidden")
examples = {
    "Every circle": (data.coins(), "circle", None),
    "The two best ellipses": (data.coffee(), "ellipse", 2),
    "The best circle": (data.astronaut(), "circle", 1),
    "No shape given": (data.cell(), None, 1),
    "A template, partly hidden": (scene.image, scene.shape, 1),
    "Kanizsa's square": (generate_kanizsa_square(300, 0.5, 20)[0], "rectangle", 1),
}
figure = Figure((13, 7.6), layout="constrained")
for panel, (title, (image, shape, max_count)) in zip(
    figure.subplots(2, 3).flat, examples.items(), strict=True
):
    panel.imshow(render_shape_overview(fg.find_shapes(image, shape, max_count=max_count)))
    panel.set_title(title, fontsize=15)
    panel.set_axis_off()
figure.savefig(Path(__file__).with_name("shapes.jpg"), dpi=100, pil_kwargs={"quality": 85})
