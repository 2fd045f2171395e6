"""Bundle the markup, style sheet, scripts and scene data into one HTML file."""

import html
import json
from importlib.resources import files
from string import Template

from figureground.io.images.stored_image import StoredImage
from figureground.pipeline.scene import Scene
from figureground.report.data import serialize_scene
from figureground.report.photo import encode_image, load_display_image, make_data_url


def render_report(scene: Scene, image: StoredImage, title: str) -> bytes:
    """Return the page for ``scene``, which was segmented from ``image``."""
    photo, superpixels = load_display_image(scene, image)
    assets = files("figureground.report")
    # An import map lets the modules import each other by name from within one file.
    modules = {
        script.name.removesuffix(".js"): make_data_url("text/javascript", script.read_bytes())
        for script in assets.joinpath("script").iterdir()
        if script.name.endswith(".js")
    }
    page = Template(assets.joinpath("page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        style=assets.joinpath("page.css").read_text("utf-8"),
        photo=encode_image(photo),
        data=json.dumps(serialize_scene(scene, superpixels), separators=(",", ":")),
        modules=json.dumps({"imports": modules}, sort_keys=True),
    )
    return page.encode("utf-8", "replace")
