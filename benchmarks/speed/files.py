"""Reading, saving, exporting and plotting."""

import io
import json
from dataclasses import replace

import networkx
import numpy as np
import tifffile
from matplotlib.figure import Figure
from PIL import Image

import figureground as fg
from benchmarks import networks, problems
from benchmarks.datasets import read_array
from benchmarks.speed.shared import (
    load_photo_pair,
    time_single_call,
    time_warm_call,
    write_edge_list,
)
from figureground.io.graphs import read_graph
from figureground.io.images.reader import read_image
from figureground.plot.network import plot_clusters
from figureground.report import render_report


def benchmark_files(photo_paths, temporary_directory):
    for photo in load_photo_pair(photo_paths, temporary_directory):
        for task, *timings in _benchmark_photo_files(photo, temporary_directory):
            yield f"{task}: {photo.size}", *timings
    for edge_count in (5000, 500_000):
        path = write_edge_list(temporary_directory, edge_count)
        baseline = "NetworkX", time_single_call(networkx.read_edgelist, path, delimiter=",")
        yield (
            f"read an edge list: {edge_count:,} edges",
            time_warm_call(read_graph, path),
            *baseline,
        )


def _benchmark_photo_files(photo, directory):
    scene, png_path, tiff_path = photo.scene, directory / "photo.png", directory / "photo.tif"
    png_seconds = time_single_call(_save_png, photo.pixels, png_path)
    tifffile.imwrite(tiff_path, photo.pixels)
    for name, path, library, read_baseline in (
        ("JPEG", photo.path, "Pillow", read_array),
        ("PNG", png_path, "Pillow", read_array),
        ("TIFF", tiff_path, "tifffile", tifffile.imread),
    ):
        seconds = time_warm_call(read_image, path)
        yield f"read a {name}", seconds, library, time_warm_call(read_baseline, path)

    scene_path, arrays_path = directory / "scene.npz", directory / "arrays.npz"
    seconds = time_warm_call(scene.save, scene_path)
    baseline_seconds = time_warm_call(np.savez_compressed, arrays_path, **np.load(scene_path))
    yield "Scene.save", seconds, "savez_compressed", baseline_seconds
    baseline = "numpy.load", time_warm_call(lambda: dict(np.load(arrays_path)))
    yield "load", time_warm_call(fg.load, scene_path), *baseline

    def time_export(suffix):
        return time_warm_call(fg.export, scene, directory / f"export{suffix}", photo.pixels)

    baseline_path = directory / "baseline"
    baseline = "pycocotools", time_warm_call(_write_coco, scene.objects, baseline_path)
    yield "export, COCO", time_export(".json"), *baseline
    baseline = "OpenCV", time_warm_call(_write_yolo, scene.objects, baseline_path)
    yield "export, YOLO", time_export(".txt"), *baseline
    baseline = "Pillow's PNG of the photo, twice", 2 * png_seconds
    yield "export, OpenRaster", time_export(".ora"), *baseline
    depth = np.uint16(scene.phase / scene.phase.max() * 65535)
    baseline = "Pillow's PNG", time_warm_call(_save_png, depth, baseline_path)
    yield "export, depth", time_export(".png"), *baseline
    baseline = "Pillow's JPEG to PNG", time_warm_call(read_array, photo.path) + png_seconds
    yield (
        "the report page",
        time_warm_call(lambda: render_report(scene, read_image(photo.path), "photo")),
        *baseline,
    )


def _save_png(pixels, path):
    Image.fromarray(pixels).save(path, "PNG", compress_level=1)


def _write_coco(objects, path):
    from pycocotools import mask

    column_major = np.asfortranarray(objects)
    labels = range(1, objects.max() + 1)
    encoded = [mask.encode((column_major == label).view(np.uint8)) for label in labels]
    path.write_text(json.dumps([encoded, mask.area(encoded), mask.toBbox(encoded)], default=str))


def _write_yolo(objects, path):
    import cv2

    lines = []
    for label in range(1, objects.max() + 1):
        mask = (objects == label).view(np.uint8)
        contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        points = np.concatenate([cv2.approxPolyDP(contour, 0.45, True) for contour in contours])
        lines.append(" ".join(f"{value:.6f}" for value in (points / objects.shape[::-1]).ravel()))
    path.write_text("\n".join(lines))


def benchmark_plots(photo_paths, temporary_directory):
    """Render each plot to PNG. The baseline is the same data in Matplotlib, without labels."""
    small, large = load_photo_pair(photo_paths, temporary_directory)
    for photo in (small, large):
        scene = photo.scene
        baseline = "imshow", time_warm_call(_render_images, [scene.layers])
        yield f"plot.layers: {photo.size}", _time_plot(fg.plot.layers, scene), *baseline
        maps = [photo.pixels, scene.figure, scene.objects, scene.labels, scene.phase, scene.layers]
        baseline = "imshow", time_single_call(_render_images, maps, 4.8)
        yield f"the overview: {photo.size}", time_warm_call(replace(scene)._repr_png_), *baseline
    for image in (small.pixels[::8, ::8], small.pixels):
        shape, size = image.shape[:2], f"{image[..., 0].size:,} nodes"
        graph = problems.build_photo_graph(image, 1)
        order = problems.build_sparse_order(graph, 1)
        embedding, depth_vector = fg.embed(graph, 4), fg.embed(graph, 1, order, 0.1).vectors[:, 0]
        maps = list(embedding.vectors.T.reshape(4, *shape))
        for name, arguments, baseline_maps in (
            ("eigenvectors", (embedding, shape), maps),
            ("sweep", (image, {0.1: embedding}), [image, maps[0]]),
            ("pixel_links", (graph, order, shape, (9, 9)), maps[:2]),
        ):
            baseline = "imshow", time_warm_call(_render_images, baseline_maps)
            yield f"plot.{name}: {size}", _time_plot(getattr(fg.plot, name), *arguments), *baseline
        baseline = "scatter", time_warm_call(_render_scatter, depth_vector)
        yield f"plot.phase_plane: {size}", _time_plot(fg.plot.phase_plane, depth_vector), *baseline
    for node_count in (100, 100_000):
        weights, labels = networks.generate_communities(node_count, 4, 10 * node_count, 0.8)
        baseline = "spy", time_warm_call(_render_sparsity, weights, labels)
        seconds = _time_plot(plot_clusters, weights, labels)
        yield f"cluster --plot: {node_count:,} nodes", seconds, *baseline


def _time_plot(create_figure, *arguments):
    return time_warm_call(lambda: create_figure(*arguments).savefig(io.BytesIO()))


def _render_images(maps, panel_inches=2.3):
    figure = Figure((panel_inches * len(maps), panel_inches))
    for index, values in enumerate(maps, 1):
        axes = figure.add_subplot(1, len(maps), index, xticks=[], yticks=[])
        axes.imshow(values, interpolation="nearest")
    figure.savefig(io.BytesIO())


def _render_scatter(points):
    figure = Figure((2.3, 2.3))
    figure.add_subplot(xticks=[], yticks=[]).scatter(points.real, points.imag, c=np.angle(points))
    figure.savefig(io.BytesIO())


def _render_sparsity(weights, labels):
    figure, order = Figure((11, 5.5)), np.argsort(labels)
    figure.add_subplot(121).spy(weights[order][:, order], markersize=1)
    figure.add_subplot(122).scatter(*np.unique(labels, return_counts=True))
    figure.savefig(io.BytesIO())
