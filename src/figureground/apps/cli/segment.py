"""Segment images and order their segments by depth.

Each image gets its own directory under the output. A rerun recomputes only what has changed.

examples:
  figureground segment photo.jpg -o out
  figureground segment holiday/ -o out --cutout --report
  figureground segment photos/ -o out --export coco,yolo
  figureground segment stack.tif -o out --spacing 2,0.5,0.5
  figureground segment stains.tif -o out --channel nuclei
  figureground segment slide.ome.zarr -o out
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from figureground.apps.cli.common import parse_positive_integer
from figureground.apps.cli.progress import (
    add_inputs_argument,
    add_json_argument,
    print_results,
    print_totals,
)
from figureground.batch.options import CUE_NAMES, parse_options
from figureground.runtime.formatting import format_count

if TYPE_CHECKING:
    from figureground.batch.results import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs_argument(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    add(
        "-n",
        "--n-segments",
        type=parse_positive_integer,
        metavar="N",
        help="default: chosen for each image",
    )
    add(
        "--cues",
        choices=CUE_NAMES,
        default="auto",
        help="objects needs one download; learned is built in; classic uses no trained weights",
    )
    add("--full-size", action="store_true", help="solve a large image at full resolution")
    add(
        "--nodes",
        choices=("regions", "pixels"),
        default="regions",
        help="the nodes of the grouping eigenproblem",
    )
    add = parser.add_argument_group("guides and image layout").add_argument
    add(
        "--mask",
        type=Path,
        metavar="FILE",
        help="segment only where FILE is not black or transparent",
    )
    add(
        "--seeds",
        type=Path,
        metavar="FILE",
        help="scribbles; 0, black or transparent where unmarked",
    )
    add(
        "--nearness", type=Path, metavar="FILE", help="disparity or inverse depth; larger is nearer"
    )
    add(
        "--unknown",
        type=float,
        default=0,
        metavar="V",
        help="the value of missing data in integer nearness (default: 0)",
    )
    add("--channel-axis", type=int, metavar="AXIS", help="the channel axis of a .npy or TIFF file")
    add(
        "--channel",
        type=lambda text: int(text) if text.isdecimal() else text,
        metavar="INDEX|nuclei",
        help="segment cells in one channel, counted from 0; nuclei finds the nuclear stain",
    )
    add(
        "--spacing",
        type=_parse_spacing,
        action="extend",
        nargs="+",
        metavar="Z,Y,X",
        help="the voxel size",
    )
    add = parser.add_argument_group("outputs and workers").add_argument
    add("--cutout", action="store_true", help="also write the figure on transparency")
    add("--cutout-objects", action="store_true", help="also write each object on transparency")
    add(
        "--export",
        action="append",
        metavar="FORMAT",
        help="coco, yolo or layers; separate several with commas",
    )
    add("--report", action="store_true", help="also write an interactive HTML page")
    add_json_argument(add)
    add(
        "--tile",
        type=parse_positive_integer,
        metavar="SIDE",
        help="segment cells in tiles of at most this side, such as 1024",
    )
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def run(
    inputs: list[Path], output: Path, as_json: bool, scheduler: str | None, **keywords: Any
) -> int:
    from figureground.batch.executors import open_dask_executor, open_local_executor
    from figureground.batch.plan import plan_batch
    from figureground.batch.run import run_jobs

    keywords["spacing"] = keywords["spacing"] and sum(keywords["spacing"], ())
    options, plan = parse_options(keywords), plan_batch(inputs, output)
    workload = plan.estimate_workload(force_tiling=bool(options.tile))
    with open_dask_executor(scheduler) if scheduler else open_local_executor(workload) as executor:
        results = print_results(
            plan.inputs, lambda track: run_jobs(plan, options, executor, track), "Segmenting",
            _format_result, as_json,
        )  # fmt: skip
    return print_totals(plan.inputs, results, as_json)


def _format_result(result: Result) -> str:
    counts = {"segment": result.segments, "layer": result.layers, "object": result.objects}
    parts = [format_count(count, noun) for noun, count in counts.items() if count is not None]
    if result.confidence is not None:
        parts.append(f"confidence {result.confidence:.2f}")
    return f"{result.output}: {', '.join(parts)} ({result.cues} cues)"


def _parse_spacing(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"must be numbers such as 2,0.5,0.5; got {text!r}"
        ) from None
