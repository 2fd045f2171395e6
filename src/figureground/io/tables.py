"""CSV tables of segments and objects, with one value per cell."""

from collections.abc import Sequence
from typing import Any

from figureground.imaging.measure import Columns
from figureground.io.spreadsheet import format_csv

#: By number of axes: the column names for the components of a bounding box and of a centroid.
_COORDINATE_COLUMNS = {
    2: {"box": ("top", "left", "bottom", "right"), "centroid": ("row", "column")},
    3: {
        "box": ("front", "top", "left", "back", "bottom", "right"),
        "centroid": ("slice", "row", "column"),
    },
}


def select_columns(rows: list[dict[str, Any]], names: Sequence[str]) -> Columns:
    return {name: [row[name] for row in rows] for name in names}


def build_object_columns(measurements: Columns, predictions: Columns, unit: str) -> Columns:
    """Split the coordinates in ``measurements`` into columns, and insert ``predictions`` next."""
    coordinate_columns = _COORDINATE_COLUMNS[3 if "z" in measurements else 2]
    columns: Columns = {}
    for name, values in measurements.items():
        if name in coordinate_columns:
            for index, component in enumerate(coordinate_columns[name]):
                columns[component] = [coordinates[index] for coordinates in values]
        elif name == "size":
            columns |= predictions | {"size": values, "unit": [unit] * len(values)}
        else:
            columns[name] = values
    return columns


def encode_tables_csv(tables: list[Columns]) -> bytes:
    """Concatenate one table per time point. If there are several, add a ``time`` column from 0."""
    first_column = int(len(tables) == 1)
    rows = (
        (time, *row)[first_column:]
        for time, table in enumerate(tables)
        for row in zip(*table.values(), strict=True)
    )
    return format_csv(["time", *tables[0]][first_column:], rows).encode()
