"""Compute the files of one image's result directory. Importing this module loads numba."""

from collections import Counter
from pathlib import Path
from typing import Any

from figureground.api.cutout import cutout as cut_out
from figureground.api.segment import segment
from figureground.batch.coco import ANNOTATIONS_NAME
from figureground.batch.options import Options
from figureground.io.images.png import encode_png
from figureground.io.images.stored_image import StoredImage
from figureground.io.outputs import encode_scene_files
from figureground.pipeline.scene import Scene
from figureground.runtime.arrays import Array
from figureground.runtime.threads import run_parallel_pair
from figureground.runtime.timing import time_stage


def segment_frames(image: StoredImage, options: Options) -> list[Scene]:
    """Return one scene per time point. A guide without a time axis applies to all of them."""
    if image.is_time_series and options.extras:
        raise ValueError(f"{options.extras[0]} requires a single image; got a time series")
    keywords = {
        name: getattr(options, name)
        for name in ("n_segments", "cues", "full_size", "nodes", "channel")
    }
    guides = (
        _read_guides(options, image.pixels.size)
        if options.mask or options.seeds or options.nearness
        else {}
    )
    series_shape = image.pixels.shape[:-1] if image.is_time_series else None
    return [
        segment(
            frame,
            **keywords,
            **{
                name: guide[time] if guide.shape == series_shape else guide
                for name, guide in guides.items()
            },
        )
        for time, frame in enumerate(image.split_frames())
    ]


def summarize_scenes(scenes: list[Scene]) -> dict[str, Any]:
    fallback_reasons = (scene.routing.fallback_reason for scene in scenes if scene.routing)
    return {
        "segments": sum(len(set(scene.atom_labels)) for scene in scenes),
        "objects": sum(len(scene.object_confidence) for scene in scenes),
        "layers": max(len(set(scene.atom_layers)) for scene in scenes),
        "confidence": round(min(float(scene.confidence) for scene in scenes), 4),
        "cues": Counter(scene.cues for scene in scenes).most_common(1)[0][0],
        "fallback": next(filter(None, fallback_reasons), None),
    }


def encode_outputs(
    scenes: list[Scene], image: StoredImage, extras: list[str], source: Path, has_seeds: bool
) -> tuple[list[Scene], dict[str, bytes], dict[str, list[str]]]:
    """Return the scenes as stored, every file by name, and the file names of each of ``extras``.

    With "cutout", the cut-out's mask replaces the scene's figure, so that all files agree.
    """
    cutout = None
    if "cutout" in extras:
        with time_stage("cutout"):
            scene, cutout = _apply_cutout(scenes[0], image.to_rgba(), has_seeds)
        scenes = [scene]

    def encode_extra(extra: str) -> dict[str, bytes]:
        if extra != "cutout":
            return _encode_extra(extra, scenes[0], image, source)
        return {} if cutout is None else {"cutout.png": encode_png(cutout, image.icc_profile)}

    with time_stage("write"):
        extra_files, files = run_parallel_pair(
            lambda: {extra: encode_extra(extra) for extra in extras},
            lambda: encode_scene_files(scenes, image),
        )
    for contents in extra_files.values():
        files |= contents
    return scenes, files, {extra: list(contents) for extra, contents in extra_files.items()}


def _apply_cutout(scene: Scene, rgba: Array, has_seeds: bool) -> tuple[Scene, Array | None]:
    """Return the scene whose figure is where the cut-out is over half opaque, and the cut-out."""
    if not scene.figure.any():
        return scene, None
    # Without the scene, what the scribbles changed counts as a correction, which is kept.
    is_corrected = has_seeds and scene.cues != "cells"
    cutout = cut_out(rgba, scene.figure, scene=None if is_corrected else scene)
    cutout[scene.atoms < 0] = 0
    figure = cutout[..., 3] > rgba[..., 3] // 2  # relative to the input's own alpha
    return (scene.replace_figure(figure), cutout) if figure.any() else (scene, None)


def _read_guides(options: Options, pixel_count: int) -> dict[str, Any]:
    from figureground.io.images import maps

    guides = {
        "mask": options.mask and maps.read_mask(options.mask, image_pixel_count=pixel_count),
        "seeds": options.seeds and maps.read_seeds(options.seeds, image_pixel_count=pixel_count),
        "nearness": options.nearness
        and maps.read_nearness(options.nearness, options.unknown, image_pixel_count=pixel_count),
    }
    return {name: guide for name, guide in guides.items() if guide is not None}


def _encode_extra(extra: str, scene: Scene, image: StoredImage, source: Path) -> dict[str, bytes]:
    if extra == "report":
        from figureground.report.page import render_report

        return {"report.html": render_report(scene, image, source.name)}
    if extra == "cutout_objects":
        rgba = image.to_rgba()
        return {
            f"object-{label}.png": encode_png(
                cut_out(rgba, scene.objects == label, scene=scene), image.icc_profile
            )
            for label in range(1, len(scene.object_confidence) + 1)
        }
    from figureground.io.exports.files import encode_export
    from figureground.io.exports.layers import encode_openraster

    if extra == "layers":
        return {
            "depth.png": encode_export(scene, ".png", None),
            "layers.ora": encode_openraster(
                scene,
                image.to_rgba(),
                image.icc_profile,
            ),
        }
    name = {"coco": ANNOTATIONS_NAME, "yolo": f"{source.stem}.txt"}[extra]
    return {name: encode_export(scene, Path(name).suffix, source)}
