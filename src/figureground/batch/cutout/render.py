"""Turn one photo into the content of its finished file. Importing this module loads numba."""

from pathlib import Path
from typing import Any

from figureground.api.cutout import cutout as cut_out
from figureground.api.segment import segment
from figureground.batch.contents import summarize_scenes
from figureground.batch.cutout.background import render_background
from figureground.batch.cutout.options import CutoutOptions
from figureground.imaging.colour_management import remove_grey_profile
from figureground.imaging.compositing import composite_over, compute_crop_box, crop_pixels
from figureground.io.exports.photos import encode_photo
from figureground.io.images.reader import read_image
from figureground.pipeline.scene import Scene
from figureground.runtime.arrays import Array
from figureground.runtime.timing import time_stage


def render_cutout_file(source: Path, options: CutoutOptions) -> tuple[bytes | None, dict[str, Any]]:
    """Return the file's content, or None if there is no subject, and the scene's summary."""
    with time_stage("read"):
        image = read_image(source)
        rgba = image.to_rgba()
    scene = segment(image, cues=options.cues)
    summary = summarize_scenes([scene])
    if not scene.figure.any():
        return None, summary
    with time_stage("cutout"):
        cutout = cut_out(rgba, scene=scene)
    if not cutout[..., 3].any():
        return None, summary
    with time_stage("write"):
        pixels, profile = _compose_image(rgba, cutout, image.icc_profile, scene, options)
        return encode_photo(pixels, profile, options.format), summary


def _compose_image(
    rgba: Array, cutout: Array, profile: bytes | None, scene: Scene, options: CutoutOptions
) -> tuple[Array, bytes | None]:
    pixels = cutout
    if options.blur_radius:
        from figureground.imaging.depth_blur import blur_background

        pixels = blur_background(
            rgba, cutout, scene.phase, options.blur_radius * max(rgba.shape[:2])
        )
    if options.crop_margin is not None:
        box = compute_crop_box(cutout[..., 3], options.crop_margin)
        pixels = crop_pixels(pixels, box, pad=not options.blur_radius)
    if options.mask_only:
        return pixels[..., 3], None
    if options.background:
        pixels, profile = remove_grey_profile(pixels, profile)
        pixels = composite_over(
            pixels, render_background(options.background, pixels.shape[:2], profile)
        )
    return pixels, profile
