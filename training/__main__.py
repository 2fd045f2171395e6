"""Rebuild the bundled weights and constants. Repeat the same command to resume."""

import argparse
import pkgutil
from pathlib import Path

from figureground.models.sessions import BUNDLED_DIRECTORY
from training.stages import STAGES

#: Each option overrides the value in every stage that has it.
_SIZE_OPTIONS = {
    "step_count": "optimiser steps",
    "batch_size": "examples per step",
    "synthetic_count": "generated or cached images",
    "round_count": "rounds of each pattern search",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="directory of the datasets; see docs/model.md")
    parser.add_argument("stages", nargs="*", choices=STAGES, help="default: all")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="checkpoint directory")
    parser.add_argument(
        "--weights",
        type=Path,
        default=BUNDLED_DIRECTORY,
        help="output directory, from which later stages also read (default: the bundled weights)",
    )
    for name, description in _SIZE_OPTIONS.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=int,
            metavar="N",
            help=f"{description} (default: per stage)",
        )
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"data must be a directory; got {arguments.data}")
    for name in _SIZE_OPTIONS:
        if (value := getattr(arguments, name)) is not None and value < 1:
            parser.error(f"--{name.replace('_', '-')} must be at least 1; got {value}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    for directory in (arguments.runs, arguments.weights):
        directory.mkdir(parents=True, exist_ok=True)
    for name, (function_name, defaults) in STAGES.items():
        if arguments.stages and name not in arguments.stages:
            continue
        sizes = {option: getattr(arguments, option) or value for option, value in defaults.items()}
        print(f"stage {name}: {sizes}", flush=True)
        run_stage = pkgutil.resolve_name(function_name)
        run_stage(arguments.data, arguments.runs, arguments.weights, **sizes)


if __name__ == "__main__":
    main()
