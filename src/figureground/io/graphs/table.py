"""Delimited text as an integer array of indices into its distinct cell values."""

import csv
import io
import itertools
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator

import numpy as np

from figureground.io.graphs.graph_file import GraphFile
from figureground.io.graphs.limits import MAX_PADDED_CELLS, MAX_PADDING_RATIO
from figureground.runtime.arrays import Array

COMMENT_MARKERS = ("#", "%")
#: A marker that no word follows directly, unlike that of a hashtag; or Excel's delimiter hint.
PLAIN_COMMENT = re.compile(r"[#%]([\s#%]|$)|sep=.?$")

_SAMPLE_LINE_COUNT, _BATCH_SIZE = 50, 1000
#: In text that has none of these, every line is a row, so no line needs to be examined.
_SPECIAL_TEXTS = (*COMMENT_MARKERS, "sep=", '"', "\n\n")
_WEIGHT_ENTRY = re.compile(r"'weight': (?:np\.\w+\()?([^,)}]+)")
_ROW_WITH_DECIMAL_COMMA = re.compile(r"[^\s,]+ +[^\s,]+ +[+-]?\d+(,\d+)?\s*")


class Table:
    """The non-empty rows of a file. Equal cells share an index, so later steps are vectorised.

    Lines that start with a comment marker go to ``comments``, unless they are in ``data_lines``.
    """

    def __init__(self, file: GraphFile, data_lines: Container[str] = ()) -> None:
        #: Each distinct comment, stripped, and the number of the first line that has it.
        self.comments: dict[str, int] = {}
        self.delimiter, has_dictionaries = _detect_dialect(file, data_lines)
        chunks = _iter_normalized_chunks(file)
        if has_dictionaries:
            chunks = ("\n".join(map(_replace_dictionary, chunk.split("\n"))) for chunk in chunks)
        #: The distinct cell values. The first is the empty string.
        self.words, cells, line_numbers = self._parse_rows(chunks, data_lines)
        is_filled = cells.any(axis=1)
        first_column = cells.any(axis=0).argmax() if is_filled.any() else 0
        #: (rows, columns) indices into ``words``.
        self.cells: Array = cells[is_filled, first_column:]
        #: The line on which each row starts.
        self.line_numbers: Array = line_numbers[is_filled]

    def get_row(self, index: int) -> list[str]:
        """Return a row's values, without trailing empty cells."""
        return [self.words[word] for word in np.trim_zeros(self.cells[index], "b")]

    def describe_row(self, index: int) -> str:
        return f"line {self.line_numbers[index]}, {str(self.get_row(index))[:200]},"

    def drop_rows(self, rows: Array | slice) -> None:
        self.cells = np.delete(self.cells, rows, axis=0)
        self.line_numbers = np.delete(self.line_numbers, rows)

    def match_cells(self, predicate: Callable[[str], object], cells: Array) -> Array:
        """Return a mask of the ``cells`` that satisfy ``predicate``, called once for each value."""
        words, is_match = (
            np.flatnonzero(np.bincount(cells.ravel())),
            np.zeros(len(self.words), bool),
        )
        is_match[words] = [bool(predicate(self.words[word])) for word in words.tolist()]
        return is_match.take(cells)

    def _parse_rows(
        self, chunks: Iterable[str], data_lines: Container[str]
    ) -> tuple[list[str], Array, Array]:
        indices = defaultdict(itertools.count(1).__next__, {"": 0})
        cells, line_numbers = array("i"), array("q")
        widths: list[int] = []

        def filter_lines(chunk: str, start: int) -> Iterator[str]:
            """Skip comments and blank lines, and record the line on which each row starts."""
            for line_number, line in enumerate(io.StringIO(chunk), start):
                if len(line_numbers) == len(widths):  # not inside a quoted field
                    if not (text := line.strip()):
                        continue
                    has_empty_first_field = line[0] == "\t" == self.delimiter
                    if _is_marked(text) and not has_empty_first_field and text not in data_lines:
                        self.comments.setdefault(text, line_number)
                        continue
                    line_numbers.append(line_number)
                yield line

        def iter_line_batches() -> Iterator[Iterable[str]]:
            start = 1
            for chunk in chunks:
                stop = start + chunk.count("\n") + (not chunk.endswith("\n"))
                if len(line_numbers) > len(widths) or any(x in chunk for x in _SPECIAL_TEXTS):
                    yield filter_lines(chunk, start)
                elif chunk:
                    line_numbers.extend(range(start, stop))
                    yield io.StringIO(chunk)
                start = stop
            if len(line_numbers) > len(widths):
                raise ValueError(f"line {line_numbers[-1]} opens a quote that is never closed")

        fields: list[str] = []
        try:
            for row in split_lines(
                itertools.chain.from_iterable(iter_line_batches()), self.delimiter
            ):
                widths.append(len(row))
                fields += row
                if len(fields) > _BATCH_SIZE:
                    cells.extend(map(indices.__getitem__, map(str.strip, fields)))
                    fields.clear()
        except csv.Error as error:
            line_number = line_numbers[len(widths)]
            raise ValueError(f"line {line_number}: {error}; is a quote left open?") from None
        cells.extend(map(indices.__getitem__, map(str.strip, fields)))
        numbers = np.asarray(line_numbers)
        padded = _pad_rows(np.asarray(cells), np.array(widths, np.int32), numbers)
        return list(indices), padded, numbers


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _is_marked(text: str) -> bool:
    return text[0] in COMMENT_MARKERS or (len(text) <= 5 and text.startswith("sep="))


def _iter_normalized_chunks(file: GraphFile) -> Iterator[str]:
    """Compose accents, and remove byte order marks, which concatenated files repeat."""
    for chunk in file.iter_text_chunks():
        yield unicodedata.normalize("NFC", chunk).replace("\ufeff", "").replace("\xa0", " ")


def _pad_rows(cells: Array, widths: Array, line_numbers: Array) -> Array:
    max_width = int(widths.max(initial=0))
    if len(widths) * max_width > max(MAX_PADDED_CELLS, MAX_PADDING_RATIO * len(cells)):
        raise ValueError(
            f"line {line_numbers[widths.argmax()]} has {max_width:,} fields, past the limit of "
            f"{MAX_PADDING_RATIO} times the mean of {widths.mean():.1f}"
        )
    padded = np.zeros((len(widths), max_width), np.int32)
    padded[np.arange(max_width) < widths[:, None]] = cells
    return padded


def _detect_dialect(file: GraphFile, data_lines: Container[str]) -> tuple[str, bool]:
    """Return the delimiter, and whether the third field is a dictionary, as NetworkX writes it."""
    all_lines = itertools.chain.from_iterable(map(io.StringIO, _iter_normalized_chunks(file)))
    texts = filter(None, map(str.strip, all_lines))
    lines = (text for text in texts if not PLAIN_COMMENT.match(text) or text in data_lines)
    sample = list(itertools.islice(lines, _SAMPLE_LINE_COUNT))
    rows = [line for line in sample if not _is_marked(line)] or sample
    rows = rows[1:] or rows  # the first may be a header
    if rows and all(map(_find_dictionary, rows)):
        delimiter = _detect_delimiter(list(map(_replace_dictionary, sample)))
        prefixes = [line[: _find_dictionary(line)] for line in rows]
        if all(len(row) > 2 and not row[-1] for row in split_lines(prefixes, delimiter)):
            return delimiter, True
    return _detect_delimiter(sample), False


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits the most of ``lines``."""

    def count_split_rows(delimiter: str) -> int:
        return sum(any(map(str.strip, row[1:])) for row in split_lines(lines, delimiter))

    best = max("\t;,|", key=count_split_rows)
    split_count = count_split_rows(best)
    # Spaces delimit only if little else does, or if the commas are decimal separators.
    is_rare = not split_count or count_split_rows(" ") == len(lines) > 2 * split_count
    return " " if is_rare or all(map(_ROW_WITH_DECIMAL_COMMA.fullmatch, lines)) else best


def _find_dictionary(line: str) -> int:
    """Return the index at which a trailing Python dictionary starts, or 0 if there is none."""
    line = line.rstrip()
    if not line.endswith("}"):
        return 0
    return max(line.find("{'"), 0) or (len(line) - 2) * line.endswith("{}")


def _replace_dictionary(line: str) -> str:
    """Replace a trailing dictionary of edge attributes with its weight, by default 1."""
    if not (start := _find_dictionary(line)):
        return line
    weight = _WEIGHT_ENTRY.search(line, start)
    return line[:start] + (weight[1] if weight else "1")
