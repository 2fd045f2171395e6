"""The commands, including their start-up time, and ``segment_files``."""

import tempfile
from functools import partial

import numpy as np
import tifffile

import figureground as fg
from benchmarks.cell_images import generate_touching_balls
from benchmarks.cells import segment_by_watershed
from benchmarks.harness import run_command, run_python
from benchmarks.speed.shared import (
    get_large_photo_budget,
    load_photo_pair,
    sample_ten_photos,
    time_baseline_on_photos,
    time_single_call,
    time_warm_call,
    write_edge_list,
)
from figureground.models import download
from figureground.runtime.formatting import format_count

_SCIKIT_LEARN_SCRIPT = """
import sys, numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import spectral_clustering
edges = np.loadtxt(sys.argv[1], np.int32, delimiter=",")
graph = csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(edges.max() + 1,) * 2)
options = dict(eigen_solver="lobpcg", eigen_tol=1e-2, assign_labels="cluster_qr", random_state=0)
print(*spectral_clustering(graph + graph.T, n_clusters=4, **options))
"""

_time_script = partial(time_warm_call, run_python, "-c")
_time_module = partial(time_warm_call, run_python, "-m", "figureground")


def benchmark_commands(photo_paths, temporary_directory):
    baseline = time_baseline_on_photos(photo_paths)
    yield from _benchmark_startup()
    yield from _benchmark_photo_commands(photo_paths, temporary_directory, baseline)

    for edge_count in (5000, 500_000):
        path = write_edge_list(temporary_directory, edge_count)
        yield (
            f"figureground cluster: {edge_count:,} edges",
            _time_module("cluster", path, "-k", 4, "--undirected"),
            "a script with scikit-learn",
            _time_script(_SCIKIT_LEARN_SCRIPT, path),
        )

    slide = np.tile(np.uint16(500 + 400 * generate_touching_balls((256, 256))[0]), (16, 16))
    tifffile.imwrite(slide_path := temporary_directory / "slide.tif", slide, tile=(512, 512))
    yield (
        "figureground segment --tile: 4096² of cells",
        time_warm_call(run_command, temporary_directory, "segment", slide_path, "--tile", 2048),
        "Otsu and a watershed, in memory",
        time_single_call(segment_by_watershed, slide),
    )

    for count in (1, min(16, len(photo_paths))):
        output_directory = tempfile.mkdtemp(dir=temporary_directory)
        yield (
            f"segment_files, no executor: {format_count(count, 'photo')}",
            time_single_call(fg.segment_files, photo_paths[:count], output_directory),
            "scikit-image's cut of each",
            count * baseline[1],
        )


def _benchmark_startup():
    baseline = "import numpy", _time_script("import numpy")
    yield "import figureground", _time_script("import figureground"), *baseline
    yield "figureground --help", _time_module("--help"), *baseline
    lookup = f"try_to_load_from_cache({download.REPOSITORY!r}, {download.WEIGHTS_FILENAME!r})"
    baseline = "the hub's client", _time_script(f"import huggingface_hub as hub; hub.{lookup}")
    yield "figureground fetch, cached", _time_module("fetch"), *baseline


def _benchmark_photo_commands(photo_paths, temporary_directory, baseline):
    small, large = load_photo_pair(photo_paths, temporary_directory)
    results = temporary_directory / "results"
    time_command = partial(time_warm_call, run_command, temporary_directory)
    seconds = _time_module("segment", small.path, large.path, "-o", results)
    yield "figureground segment, up to date", seconds, *baseline

    all_outputs = "--cutout", "--cutout-objects", "--report", "--export", "coco,yolo,layers"
    for name, get_arguments in {
        "segment": lambda photo: ("segment", photo.path),
        "segment, with every output": lambda photo: ("segment", photo.path, *all_outputs),
        "select": lambda photo: ("select", results / photo.path.stem, "--include", "99,99"),
        "cut": lambda photo: ("cut", results / photo.path.stem, "-n", 9),
    }.items():
        small_seconds = time_command(*get_arguments(small))
        yield f"figureground {name}: small", small_seconds, *baseline
        large_seconds = time_command(*get_arguments(large))
        yield f"figureground {name}: 12 MP", large_seconds, *get_large_photo_budget(small_seconds)

    run_shape = partial(run_command, temporary_directory, "shape")
    run_shape(small.path)
    timings = [time_single_call(run_shape, path) for path in sample_ten_photos(photo_paths)]
    yield "figureground shape: small", np.mean(timings), *baseline
    yield "figureground paper", time_command("paper"), *baseline
