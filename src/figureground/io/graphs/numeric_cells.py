"""Numbers in delimited text: decimal points or commas, and typographic minus signs."""

import math
import re

import numpy as np

from figureground.io.graphs.table import Table
from figureground.runtime.arrays import Array

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
#: A number whose separator may be a decimal separator or a thousands separator.
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MINUS_SIGNS = dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0x2212, 0xFF0D], "-")


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word.translate(_MINUS_SIGNS)))


def parse_weights(table: Table, cells: Array) -> Array:
    """Return the values of ``cells``, some columns of ``table``. Empty cells are 0.

    The decimal separator is inferred from the unambiguous values, or else from the delimiter.
    """
    words = np.flatnonzero(np.bincount(cells.ravel())).tolist()
    texts = [table.words[word].translate(_MINUS_SIGNS) or "0" for word in words]
    decimal_separators = {
        separator
        for separator in ".,"
        if any(separator in text and not _AMBIGUOUS_NUMBER.fullmatch(text) for text in texts)
    } or {"," if table.delimiter == ";" else "."}

    def make_error(word: int, reason: str) -> ValueError:
        line_number = table.line_numbers[np.argwhere(cells == word)[0, 0]]
        return ValueError(f"line {line_number}: the weight {table.words[word][:50]!r} {reason}")

    # The separators that may group thousands: the one that is not decimal, or both if both are.
    grouping_separators = {".", ","} - decimal_separators or decimal_separators
    values = np.empty(len(table.words))
    for word, text in zip(words, texts, strict=True):
        if not _NUMBER.fullmatch(text) or math.isinf(value := float(text.replace(",", "."))):
            raise make_error(word, "is not a plain, finite number")
        if _AMBIGUOUS_NUMBER.fullmatch(text) and text[-4] in grouping_separators:
            remedy = "remove the thousands separator, or add a 0 to the decimals"
            raise make_error(word, f"may be a decimal or thousands; {remedy}")
        values[word] = value
    return values.take(cells)
