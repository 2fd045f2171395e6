"""The column names that identify a table of edges, in a file or in a DataFrame."""

import re

SOURCE_KEYS = {
    "source", "from", "src", "node1", "nodea", "origin", "sender", "start", "tail", "row", "id1",
    "winner",
}  # fmt: skip
TARGET_KEYS = {
    "target", "to", "dst", "dest", "node2", "nodeb", "destination", "receiver", "end", "head",
    "col", "id2", "loser",
}  # fmt: skip
_WEIGHT_KEYS = {
    "value", "w", "sign", "count", "score", "strength", "rating", "similarity", "correlation",
    "affinity", "frequency", "gewicht", "poids", "peso",
}  # fmt: skip
_UNIT_OR_PUNCTUATION = re.compile(r"\([^()]*\)|[\W_]")


def normalize_name(column_name: str) -> str:
    """Return a column's key: its name in lower case, without punctuation or a unit in brackets."""
    return _UNIT_OR_PUNCTUATION.sub("", column_name.lower())


def find_named_endpoints(names: list[str]) -> list[int]:
    """Return the source and target columns, or [] if ``names`` lacks either.

    Specific names take precedence, since ``start`` and ``end`` may be dates beside them.
    """
    keys = [re.sub(r"(?<=..)(node)?(id|name)?$", "", normalize_name(name)) for name in names]
    for key_sets in (({"source"}, {"target"}), ({"from"}, {"to"}), (SOURCE_KEYS, TARGET_KEYS)):
        matches = [[i for i, key in enumerate(keys) if key in key_set] for key_set in key_sets]
        if all(matches):
            return [columns[0] for columns in matches]
    return []


def find_named_weights(names: list[str]) -> list[int]:
    keys = list(enumerate(map(normalize_name, names)))
    return (
        [column for column, key in keys if key in ("weight", "weights", "edgeweight")]
        or [column for column, key in keys if key in _WEIGHT_KEYS]
        or [column for column, key in keys if key.endswith("weight")]
    )
