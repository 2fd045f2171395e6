"""Parse the arguments, run a subcommand, and report an error on one line."""

import argparse
import inspect
import sys
import warnings
from typing import NoReturn

from figureground.apps.cli import cluster, cut, cutout, fetch, paper, segment, select, shape
from figureground.apps.cli.common import print_error
from figureground.runtime.process import tune_interpreter
from figureground.runtime.version import __version__

#: Each module has ``add_arguments`` and ``run``. Its name and docstring are the subcommand's.
_SUBCOMMANDS = cutout, segment, select, cut, fetch, cluster, shape, paper
_EXAMPLES = (
    "examples:\n  figureground cutout photos/ -o cutouts\n  figureground segment photo.jpg -o out"
)


def main(arguments: list[str] | None = None) -> int:
    """Run the command and return its exit status."""
    options = vars(_build_parser().parse_args(arguments))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print_error(message)
            return int(options.pop("run")(**options) or 0)
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        print_error(str(error) or "out of memory")
        return 1
    except KeyboardInterrupt:
        print_error("interrupted; run the same command to resume")
        return 130


def run() -> NoReturn:
    tune_interpreter()
    sys.exit(main())


def _build_parser() -> argparse.ArgumentParser:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "figureground",
        description="Segment images, cut out their subjects, and order their segments by depth.",
        epilog=_EXAMPLES,
        formatter_class=formatter,
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _SUBCOMMANDS:
        summary, epilog = inspect.cleandoc(module.__doc__ or "\n\n").split("\n\n", 1)
        name = module.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, epilog=epilog, formatter_class=formatter
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser
