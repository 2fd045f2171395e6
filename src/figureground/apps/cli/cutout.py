"""Remove, replace or blur the background of photos.

Each input becomes one image file with the same name. A rerun processes only what has changed.

examples:
  figureground cutout photos/ -o cutouts
  figureground cutout products/ -o shop --background white --crop --format jpeg
  figureground cutout portrait.heic -o beach --background beach.jpg
  figureground cutout portrait.heic -o blurred --blur
  figureground cutout photos/ -o masks --mask-only
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from figureground.apps.cli.common import print_line
from figureground.apps.cli.progress import (
    add_inputs_argument,
    add_json_argument,
    print_results,
    print_totals,
)
from figureground.batch.cutout.options import FORMAT_SUFFIXES, CutoutOptions, parse_background
from figureground.batch.options import CUE_NAMES
from figureground.runtime.formatting import format_count

if TYPE_CHECKING:
    from figureground.batch.results import Result

#: The summary lists the cut-outs whose confidence is below this.
REVIEW_CONFIDENCE = 0.85
_DEFAULT_BLUR_RADIUS, _DEFAULT_MARGIN = 0.01, 0.05
_BYTES_PER_WORKER = 1.5e9  #: for a 12-megapixel photo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs_argument(parser)
    add = parser.add_argument
    add(
        "-o", "--output", type=Path, default=Path("cutouts"), metavar="DIR", help="default: cutouts"
    )
    add(
        "--format",
        type=_parse_format,
        choices=FORMAT_SUFFIXES,
        default="png",
        dest="format_name",
        help="default: png; jpeg has a white background unless you choose another",
    )
    add("--crop", action="store_true", help="crop to the subject, with a margin")
    add(
        "--margin",
        type=partial(_parse_percentage, 0, 100),
        metavar="PERCENT",
        help="of the subject's longer side (default: 5); implies --crop",
    )
    add("--cues", choices=CUE_NAMES, default="auto", help="as for segment")
    add_json_argument(add)
    add = parser.add_argument_group("background (default: transparent)").add_argument
    add(
        "--background",
        metavar="COLOUR|FILE",
        help="a colour, such as white or '#e0f0ff', or an image",
    )
    add("--blur", action="store_true", help="keep the background, blurred more with its distance")
    add(
        "--blur-radius",
        type=partial(_parse_percentage, 0.1, 10),
        metavar="PERCENT",
        help="of the image's longer side (default: 1); implies --blur",
    )
    add("--mask-only", action="store_true", help="write only the subject's alpha, in greyscale")


def run(
    inputs: list[Path], output: Path, format_name: str, crop: bool, margin: float | None, cues: str,
    as_json: bool, background: str | None, blur: bool, blur_radius: float | None, mask_only: bool,
) -> int:  # fmt: skip
    from figureground.batch.cutout.plan import plan_cutouts
    from figureground.batch.cutout.run import run_cutout_jobs
    from figureground.batch.executors import open_local_executor

    modes = {
        "--background": background is not None,
        "--blur": blur or blur_radius,
        "--mask-only": mask_only,
    }
    if len(selected := [name for name, is_set in modes.items() if is_set]) > 1:
        raise ValueError(f"{selected[0]} cannot be combined with {selected[1]}")
    options = CutoutOptions(
        format=format_name,
        background=None if background is None else parse_background(background),
        blur_radius=blur_radius or (_DEFAULT_BLUR_RADIUS if blur else None),
        mask_only=mask_only,
        crop_margin=_DEFAULT_MARGIN if crop and margin is None else margin,
        cues=cues,
    )
    if isinstance(options.background, Path):
        from figureground.batch.cutout.background import read_background

        read_background(options.background)  # an unreadable file fails once, before any job
    found, destinations = plan_cutouts(inputs, output, options)
    with open_local_executor(len(destinations), _BYTES_PER_WORKER) as executor:
        results = print_results(
            found, lambda _: run_cutout_jobs(found, destinations, options, executor), "Cutting out",
            _format_result, as_json,
        )  # fmt: skip
    _print_review_lists(results, sys.stderr if as_json else sys.stdout)
    return print_totals(found, results, as_json)


def _format_result(result: Result) -> str | None:
    return result.output and f"{result.output}: confidence {result.confidence or 0:.2f}"


def _print_review_lists(results: list[Result], stream: TextIO) -> None:
    scores = sorted((result.confidence or 0, result.output) for result in results if result.output)
    if uncertain := [(score, path) for score, path in scores if score < REVIEW_CONFIDENCE]:
        count = format_count(len(uncertain), "cut-out")
        print_line(f"Review {count} with confidence below {REVIEW_CONFIDENCE}:", stream)
        for score, path in uncertain:
            print_line(f"  {score:.2f}  {path}", stream)
    if empty := sorted(result.input for result in results if not (result.output or result.error)):
        print_line(f"No subject was found in {format_count(len(empty), 'image')}:", stream)
        for source in empty:
            print_line(f"  {source}", stream)


def _parse_format(text: str) -> str:
    return "jpeg" if text.lower() == "jpg" else text.lower()


def _parse_percentage(minimum: float, maximum: float, text: str) -> float:
    """Return ``text``, such as "5" or "5%", as a fraction."""
    try:
        if minimum <= (percentage := float(text.removesuffix("%"))) <= maximum:
            return percentage / 100
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(
        f"must be a percentage from {minimum} to {maximum}; got {text!r}"
    )
