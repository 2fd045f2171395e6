"""Time and peak memory by input size: python -m benchmarks.growth PHOTOS [pixels|inputs]

Each row is measured in a separate process.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy import sparse

from benchmarks import networks, problems
from benchmarks.harness import measure_in_subprocess, print_table

HEADER = ["Task", "Million pixels or nodes", "Seconds", "Peak MB"]
#: For each task: an untimed expression from ``image`` to ``item``, and the timed statement.
TASKS = {
    "segment, full size": ("image", "fg.segment(item, full_size=True)"),
    "embed, radius 2, 16 vectors": ("build_photo_graph(image, 2)", "fg.embed(item, 16)"),
}


def benchmark_image_sizes(photos: list[np.ndarray], scratch: Path, sides: list[int]):
    """Yield a row for each task and size: the mean of nine photos, then mosaics of them.

    The last column is the time per pixel, relative to that of the single photos.
    """
    for name, (expression, statement) in TASKS.items():
        for side in (1, *sides):
            images = photos[:9] if side == 1 else [problems.build_mosaic(photos[:9], side)]
            np.save(path := scratch / "images.npy", images)
            setup = (
                "from benchmarks.problems import build_photo_graph\n"
                f"items = [{expression} for image in np.load({str(path)!r})]\n"
                f"item = items[0]; {statement}"
            )
            loop, run_count = f"for item in items: {statement}", 2 if side < 4 else 1
            total_seconds, peak_megabytes = measure_in_subprocess(setup, loop, run_count)
            seconds, megapixels = total_seconds / len(images), images[0][..., 0].size / 1e6
            if side == 1:
                base_rate = seconds / megapixels
            yield name, megapixels, seconds, peak_megabytes, seconds / megapixels / base_rate


def benchmark_input_types(photos: list[Path], scratch: Path, max_file_count: int):
    """Yield rows for two JPEG sizes, a volume, a signed network and two batches of small files."""

    def measure_task(name, size, setup, statement):
        full_setup = f"import os; os.chdir({str(scratch)!r})\n{setup}"
        return name, size, *measure_in_subprocess(full_setup, statement)

    large_photo = problems.save_large_photo(photos[0], scratch / "large.jpg")
    for path, megapixels in ((photos[0].resolve(), 0.154), (large_photo, 12.0)):
        statement = f"scene = fg.segment({str(path)!r})\n"
        statement += "scene.labels, scene.layers, scene.phase, scene.boundaries"
        setup = f"{statement}; del scene"
        yield measure_task("segment a JPEG, and draw four maps", megapixels, setup, statement)
    np.save(scratch / "volume.npy", problems.generate_volume(128))
    statement = "fg.segment('volume.npy', spacing=(1, 1, 1))"
    yield measure_task("segment a 128³ volume", 2.1, statement, statement)
    weights, labels = networks.generate_signed_blocks(1_000_000, 4, 10_000_000, 0.05)
    sparse.save_npz(scratch / "signed.npz", weights, compressed=False)
    np.save(scratch / "expected.npy", labels)
    setup = (
        "from scipy.sparse import load_npz\n"
        "from sklearn.metrics import adjusted_rand_score\n"
        "from benchmarks.networks import generate_signed_blocks\n"
        "fg.NormalizedCut(4).fit(generate_signed_blocks(50_000, 4, 500_000, 0.05)[0])"
    )
    statement = "labels = fg.NormalizedCut(4).fit_predict(load_npz('signed.npz'))\n"
    statement += "assert adjusted_rand_score(np.load('expected.npy'), labels) > 0.9"
    yield measure_task("cluster ten million signed edges", 1.0, setup, statement)
    for file_count in (max_file_count // 10, max_file_count):
        (scratch / str(file_count)).mkdir()
        for index in range(file_count):
            crop = problems.read_image(photos[index % len(photos)])[index % 250 :][:48, :48]
            Image.fromarray(crop).save(scratch / f"{file_count}/{index}.png")
        setup = "from concurrent.futures import ThreadPoolExecutor\n"
        setup += f"fg.segment_files('{file_count}/0.png', 'warmup{file_count}')"
        statement = f"fg.segment_files('{file_count}', 'out{file_count}', ThreadPoolExecutor(2))"
        megapixels = file_count * 48 * 48 / 1e6
        yield measure_task(f"segment {file_count:,} small files", megapixels, setup, statement)


def plot_growth(rows: list[list[object]], path: Path) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    for axes, column in zip(figure.subplots(1, 2), (2, 3), strict=True):
        for name in TASKS:
            sizes, values = np.array([(row[1], row[column]) for row in rows if row[0] == name]).T
            axes.loglog(sizes, values, "o-", label=name)
        axes.loglog(sizes, sizes * values[-1] / sizes[-1], ":", color="0.5", label="linear")
        axes.set(xlabel="Megapixels", ylabel=HEADER[column])
    axes.legend(frameon=False)
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a directory of JPEG photos")
    parser.add_argument("part", nargs="?", choices=["pixels", "inputs"], help="default: both")
    parser.add_argument(
        "--sides", type=int, nargs="+", default=[3, 5], help="photos along each side of a mosaic"
    )
    parser.add_argument("--files", type=int, default=200, help="the number of small files")
    parser.add_argument("-o", "--output", type=Path, help="the path for a plot of the first table")
    options = parser.parse_args()
    paths = sorted(options.photos.glob("*.jpg"))
    with tempfile.TemporaryDirectory() as directory:
        if options.part != "inputs":
            images = map(problems.read_image, paths)
            landscapes = [image for image in images if image.shape[1] > image.shape[0]]
            rows = print_table(
                [*HEADER, "Over linear"],
                benchmark_image_sizes(landscapes, Path(directory), options.sides),
            )
            if options.output:
                plot_growth(rows, options.output)
        if options.part != "pixels":
            print_table(HEADER, benchmark_input_types(paths, Path(directory), options.files))
