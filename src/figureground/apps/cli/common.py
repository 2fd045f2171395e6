"""Console output, argument types and file output that the subcommands share."""

import argparse
import sys
from pathlib import Path
from typing import TextIO

from figureground.runtime.atomic import write_atomically


def print_line(message: object, stream: TextIO | None = None) -> None:
    """Print one line, escaping control characters and those that ``stream`` cannot encode."""
    stream = stream or sys.stdout
    line = "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(message))
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def print_error(message: object) -> None:
    print_line(f"figureground: {message}", sys.stderr)


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive integer; got {text!r}")
    return int(text)


def add_force_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite an existing output file")


def write_output_files(files: dict[Path, bytes], force: bool) -> None:
    """Write ``files``. Unless ``force`` is set, write none if any exists with other content."""
    for path, content in files.items():
        if not force and path.is_file() and path.read_bytes() != content:
            raise FileExistsError(f"{path} exists; choose another output, or pass --force")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
        print_line(path)


def is_map_file(output: Path) -> bool:
    return output.suffix.lower() in (".png", ".tif", ".tiff")


def write_map_file(output: Path, name: str, content: bytes, force: bool) -> None:
    """Write to ``output`` if it has an image suffix, and otherwise to ``output / name``."""
    is_file, suffix = is_map_file(output), Path(name).suffix
    if is_file and not output.suffix.lower().startswith(suffix):
        raise ValueError(f"{output}: the suffix must be {suffix} for this result")
    write_output_files({output if is_file else output / name: content}, force)
