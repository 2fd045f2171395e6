"""End-to-end latency with default options, over ten photos."""

from functools import partial

import numpy as np

import figureground as fg
from benchmarks import baselines
from benchmarks.datasets import read_array
from benchmarks.harness import measure_seconds, run_command
from benchmarks.problems import save_large_photo
from benchmarks.speed.shared import (
    get_large_photo_budget,
    sample_ten_photos,
    time_baseline_on_file,
    time_single_call,
    time_warm_call,
)


def benchmark_latency(photo_paths, temporary_directory):
    """Interleave the methods on each photo, so that a change of system load affects all equally."""
    sample_paths = sample_ten_photos(photo_paths)
    precision, encode = _select_fastest_sam_encoder(read_array(sample_paths[0]))
    time_command = partial(time_single_call, run_command, temporary_directory, "segment")
    time_command(sample_paths[0])
    timings = [
        (
            time_warm_call(fg.segment, read_array(path)),
            time_single_call(encode, baselines.preprocess_for_sam(read_array(path))),
            time_baseline_on_file(path),
            time_command(path),
        )
        for path in sample_paths
    ]
    call_seconds, sam_seconds, cut_seconds, command_seconds = np.mean(timings, axis=0)
    yield (
        "segment: a photo",
        call_seconds,
        f"SAM 2.1 tiny's image encoder, {precision}",
        sam_seconds,
    )
    yield "segment: a photo", call_seconds, "scikit-image's cut", cut_seconds
    yield "figureground segment: a photo", command_seconds, "scikit-image's cut", cut_seconds

    small_paths = sample_paths[::4]
    large_paths = [
        save_large_photo(path, temporary_directory / f"large-{path.name}") for path in small_paths
    ]
    for source, load_input in (("an array", read_array), ("a file", str)):
        large_seconds, small_seconds = (
            np.mean([time_warm_call(fg.segment, load_input(path)) for path in paths])
            for paths in (large_paths, small_paths)
        )
        yield (
            f"segment: 12 MP, from {source}",
            large_seconds,
            *get_large_photo_budget(small_seconds),
        )

    yield (
        f"figureground segment: {len(photo_paths)} photos",
        time_command(*photo_paths),
        "on one core",
        time_command(*photo_paths, OMP_NUM_THREADS="1"),
    )
    yield (
        "figureground segment: the first run, which compiles",
        time_command(sample_paths[0], NUMBA_CACHE_DIR=str(temporary_directory / "empty-cache")),
        "the next",
        command_seconds,
    )


def _select_fastest_sam_encoder(image):
    """Return the fastest precision's name and its encoder. Preprocessing is not timed."""
    import torch

    def create_encoder(weight_dtype, compute_dtype):
        model = baselines.load_sam_model(weight_dtype).vision_encoder

        def encode_pixels(pixels):
            with (
                torch.inference_mode(),
                torch.autocast("cpu", enabled=compute_dtype != weight_dtype),
            ):
                return model(pixels.to(getattr(torch, weight_dtype)))

        return encode_pixels

    encoders = {
        "float32": create_encoder("float32", "float32"),
        "bfloat16": create_encoder("bfloat16", "bfloat16"),
        "bfloat16 by autocast": create_encoder("float32", "bfloat16"),
    }
    pixels = baselines.preprocess_for_sam(image)
    return min(encoders.items(), key=lambda item: measure_seconds(partial(item[1], pixels), 2))
