"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_csv(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """Round floats to 6 decimals, join lists with spaces, and escape text that is a formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_format_cell, row) for row in rows)
    return buffer.getvalue()


def _format_cell(value: object) -> object:
    match value:
        case float():
            return round(value, 6) + 0.0  # adding zero converts -0.0 to 0.0
        case list():
            return " ".join(map(str, value))
        case str() if value.lstrip().startswith(_FORMULA_PREFIXES) and not _NUMBER.fullmatch(value):
            return f"'{value}"
        case _:
            return value
