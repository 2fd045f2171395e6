"""``segment`` with each of its options, and the methods of ``Scene``."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster
from skimage import measure, segmentation

import figureground as fg
from benchmarks import baselines, problems
from benchmarks.cell_images import generate_touching_balls
from benchmarks.cells import segment_by_watershed
from benchmarks.speed.shared import (
    get_large_photo_budget,
    load_photo_pair,
    time_baseline_on_image,
    time_baseline_on_photos,
    time_single_call,
    time_warm_call,
)


def benchmark_images(photo_paths, temporary_directory):
    small, large = load_photo_pair(photo_paths, temporary_directory)
    default_baseline = time_baseline_on_photos(photo_paths)
    large_options = _create_option_sets(large.pixels)
    for name, options in _create_option_sets(small.pixels).items():
        small_seconds = time_warm_call(fg.segment, small.pixels, **options)
        baseline = default_baseline
        if "seeds" in options:
            seconds = time_warm_call(baselines.run_grabcut, small.pixels, options["seeds"])
            baseline = "GrabCut", seconds
        yield f"segment, {name}: small", small_seconds, *baseline
        large_seconds = time_warm_call(fg.segment, large.pixels, **large_options[name])
        yield f"segment, {name}: 12 MP", large_seconds, *get_large_photo_budget(small_seconds)
    mosaic = problems.build_mosaic([small.pixels], 2)
    for size, image in (("small", small.pixels), ("0.6 MP", mosaic)):
        baseline = default_baseline if size == "small" else time_baseline_on_image(image)
        seconds = time_warm_call(fg.segment, problems.build_photo_graph(image, 1))
        yield f"segment, affinities: {size}", seconds, *baseline
    cells = generate_touching_balls((256, 256))[0]
    for image in (cells, np.tile(cells, (8, 8))):
        baseline = "Otsu and a watershed", time_warm_call(segment_by_watershed, image)
        seconds = time_warm_call(lambda pixels: fg.segment(pixels).objects, image)
        yield f"segment, cells: {len(image)}²", seconds, *baseline
    for volume in map(problems.generate_volume, (48, 128)):
        slic_seconds = time_single_call(segmentation.slic, volume, 2000, 0.3, channel_axis=None)
        seconds = time_warm_call(fg.segment, volume, spacing=(1, 1, 1))
        yield f"segment, a volume: {len(volume)}³", seconds, "SLIC alone", slic_seconds


def _create_option_sets(image):
    height, width = image.shape[:2]
    seeds = np.zeros((height, width), np.uint8)
    seeds[5], seeds[height * 15 // 32 : height * 17 // 32, width // 3] = 2, 1

    def compute_custom_evidence(pixels):
        edges = abs(np.diff(pixels[..., 0], axis=0, append=0))
        figure = fg.Evidence.from_figure(pixels[..., 0])
        return fg.Evidence.from_edges(edges) + fg.Evidence.from_features(pixels) + figure

    return {
        "offline": {"cues": "learned"},
        "classic cues": {"cues": "classic"},
        "on pixels": {"nodes": "pixels"},
        "a mask": {"mask": np.tri(height, width, width // 2, bool)},
        "scribbles": {"seeds": seeds},
        "nearness": {"nearness": image[..., 0]},
        "custom edges, features and figure": {"cues": [compute_custom_evidence]},
    }


def benchmark_scenes(photo_paths, temporary_directory):
    for photo in load_photo_pair(photo_paths, temporary_directory):
        for task, *timings in _benchmark_scene_methods(photo.scene, photo.pixels):
            yield f"{task}: {photo.size}", *timings


def _benchmark_scene_methods(scene, image):
    superpixels, linkage = scene.atoms, scene.linkage()

    def time_uncached(function):
        """Time ``function`` on a copy of the scene that has no cached maps."""
        return time_warm_call(lambda: function(replace(scene)))

    def time_regionprops(labels, values, *extra_properties):
        properties = "area", "intensity_mean", *extra_properties
        seconds = time_warm_call(measure.regionprops_table, labels, values, properties)
        return "regionprops_table", seconds

    baseline = "NumPy's indexing", time_warm_call(lambda: scene.atom_labels[superpixels])
    yield "Scene.labels, as each map", time_uncached(lambda copy: copy.labels), *baseline
    baseline = "find_boundaries", time_warm_call(segmentation.find_boundaries, superpixels)
    yield "Scene.boundaries", time_uncached(lambda copy: copy.boundaries), *baseline
    baseline = "fcluster", time_warm_call(lambda: fcluster(linkage, 12, "maxclust")[superpixels])
    yield "Scene.cut", time_warm_call(scene.cut, 12), *baseline
    baseline = "fcluster", time_warm_call(fcluster, linkage, 12, "maxclust")
    yield "Scene.linkage", time_warm_call(scene.linkage), *baseline
    baseline = time_regionprops(scene.labels, scene.phase)
    yield "Scene.table", time_uncached(lambda copy: copy.table()), *baseline
    baseline = time_regionprops(scene.objects, scene.phase, "bbox", "centroid")
    yield "Scene.object_table", time_uncached(lambda copy: copy.object_table()), *baseline
    shape_properties = "perimeter", "solidity", "eccentricity", "axis_major_length"
    baseline = time_regionprops(scene.objects, image, "bbox", "centroid", *shape_properties)
    yield "measure", time_warm_call(fg.measure, scene.objects, image), *baseline

    click, box = [np.divide(superpixels.shape, 2)], np.outer([0.2, 0.8], superpixels.shape).ravel()
    sam = baselines.SamPredictor(image)
    baseline = "SAM 2.1 tiny's decoder", time_warm_call(sam.select, click)
    yield "Scene.select, the first click", time_uncached(lambda copy: copy.select(click)), *baseline
    yield "Scene.select, a click", time_warm_call(scene.select, click), *baseline
    baseline = "SAM 2.1 tiny's decoder", time_warm_call(sam.select, box=box)
    yield "Scene.select, a box", time_warm_call(scene.select, box=box), *baseline
    baseline = _time_closed_form_matting(image, scene.figure)
    yield "cutout", time_warm_call(fg.cutout, image, scene.figure), *baseline


def _time_closed_form_matting(image, mask):
    """Time only the alpha estimate, from a precomputed trimap. A large photo is subsampled."""
    from pymatting import estimate_alpha_cf  # imported late, because it compiles on import

    from benchmarks.cutouts import build_trimap

    stride, name = (6, "pymatting, at a sixth of the side") if mask.size > 1e6 else (1, "pymatting")
    trimap = build_trimap(mask[::stride, ::stride])
    return name, time_warm_call(estimate_alpha_cf, image[::stride, ::stride] / 255, trimap)
