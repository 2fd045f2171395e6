"""Pajek networks, and project files that hold one network."""

import re
from collections.abc import Iterator

from figureground.io.graphs.builder import GraphBuilder, decode_entities, parse_float
from figureground.io.graphs.graph_file import GraphFile
from figureground.io.graphs.limits import check_node_count

_TOKEN = re.compile(r'"[^"]*"(?!\S)|\S+')
_RELATION = re.compile(r":\d+|\d+:")
_EDGE_SECTIONS = {"*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix"}
#: Sections of a project file that hold data about the vertices, under their own ``*Vertices``.
_IGNORED_SECTIONS = {"*partition", "*vector", "*permutation", "*cluster", "*hierarchy"}


def parse_pajek(file: GraphFile, builder: GraphBuilder) -> None:
    parser = _PajekParser(builder)
    for line_number, line in enumerate(_iter_lines(file), 1):
        tokens = _TOKEN.findall(line) if '"' in line else line.split()
        try:
            if tokens and tokens[0][0] != "%":
                parser.parse_line(tokens)
        except ValueError as error:
            raise ValueError(f"line {line_number}: {error}") from None
    parser.finish_network()


def _iter_lines(file: GraphFile) -> Iterator[str]:
    for chunk in file.iter_text_chunks():
        yield from chunk.removesuffix("\n").split("\n")


class _PajekParser:
    def __init__(self, builder: GraphBuilder) -> None:
        self._builder = builder
        self._section = "*network"
        self._vertex_count = self._first_mode_count = 0
        self._labels: dict[int, str] = {}
        #: The number of the vertex with each label; None if the label is not unique.
        self._numbers: dict[str, int | None] = {}
        self._relations: set[int] = set()
        self._matrix_entry_count = 0

    def parse_line(self, tokens: list[str]) -> None:
        if tokens[0][0] == "*":
            self._start_section(tokens[0].lower(), tokens[1:])
        elif self._section == "*vertices":
            self._parse_vertex(tokens)
        elif self._section == "*matrix":
            self._parse_matrix_entries(tokens)
        elif self._section in _EDGE_SECTIONS:
            self._parse_edges(self._remove_relation(tokens))
        elif self._section not in _IGNORED_SECTIONS:
            raise ValueError(f"expected *Vertices; got {tokens[0][:50]!r}")

    def finish_network(self) -> None:
        self._check_matrix_size()
        if len(self._labels) == self._vertex_count:
            numbers = sorted(self._labels)  # NetworkX may number vertices from 0, or with gaps
        elif all(1 <= number <= self._vertex_count for number in self._labels):
            check_node_count(self._vertex_count, self._builder.edge_count + len(self._labels))
            numbers = list(range(1, self._vertex_count + 1))
        else:
            raise ValueError(f"it lists vertex numbers outside 1 to {self._vertex_count:,}")
        for number in numbers:
            self._builder.add_node(str(number), self._labels.get(number))

    def _start_section(self, name: str, arguments: list[str]) -> None:
        if name == "*vertices" and self._section in _IGNORED_SECTIONS:
            return
        self._check_matrix_size()
        if name == "*vertices":
            if self._vertex_count:
                raise ValueError("a second network starts here; save each in its own file")
            counts = [int(argument) for argument in arguments[:2] if argument.isdecimal()]
            if not counts or not counts[0] or counts[0] < counts[-1]:
                raise ValueError(f"*Vertices needs a positive vertex count; got {arguments}")
            self._vertex_count = counts[0]
            self._first_mode_count = counts[1] % counts[0] if len(counts) == 2 else 0
        elif name in _EDGE_SECTIONS:
            if not self._vertex_count:
                raise ValueError(f"expected *Vertices before {name}")
            self._remove_relation(arguments)
        elif name != "*network" and name not in _IGNORED_SECTIONS:
            raise ValueError(f"the section {name[:50]} is not supported")
        self._section, self._matrix_entry_count = name, 0

    def _remove_relation(self, tokens: list[str]) -> list[str]:
        """Record and remove a leading relation number: ``:1`` in a heading, ``1:`` in a line."""
        if not tokens or not _RELATION.fullmatch(tokens[0]):
            return tokens
        self._relations.add(int(tokens[0].strip(":")))
        if len(self._relations) > 1:  # they may be opposites, such as liking and disliking
            raise ValueError("multi-relational networks are not supported; extract one relation")
        return tokens[1:]

    def _parse_vertex(self, tokens: list[str]) -> None:
        if not tokens[0].isdecimal() or (number := int(tokens[0])) in self._labels:
            raise ValueError(f"expected a new vertex number; got {tokens[0][:50]!r}")
        label = self._labels[number] = _unquote_token(tokens[1]) if len(tokens) > 1 else ""
        self._numbers[label] = None if label in self._numbers else number

    def _parse_edges(self, tokens: list[str]) -> None:
        is_directed = self._section.startswith("*arcs")
        vertices, attributes = tokens, []
        if not self._section.endswith("list"):
            if len(tokens) < 2:
                raise ValueError(f"an edge needs two vertices; got {tokens}")
            vertices, attributes = tokens[:2], _parse_attributes(tokens[2:])
        source, *targets = map(self._find_vertex, vertices)
        for target in targets:
            self._builder.add_edge(source, target, is_directed, attributes)

    def _find_vertex(self, token: str) -> str:
        """Return the id of the vertex with this number or, failing that, this label."""
        if token.isdecimal():
            number = int(token)
            is_implicit = len(self._labels) < self._vertex_count >= number >= 1
            if is_implicit or number in self._labels:
                return str(number)
        elif (labelled_number := self._numbers.get(_unquote_token(token))) is not None:
            return str(labelled_number)
        raise ValueError(f"{token[:50]!r} is not one of the {self._vertex_count:,} vertices")

    @property
    def _matrix_shape(self) -> tuple[int, int]:
        """A two-mode matrix has rows for the first mode and columns for the second."""
        row_count = self._first_mode_count or self._vertex_count
        return row_count, self._vertex_count - self._first_mode_count

    def _parse_matrix_entries(self, tokens: list[str]) -> None:
        offset, column_count = self._first_mode_count, self._matrix_shape[1]
        for index, token in enumerate(tokens, self._matrix_entry_count):
            if token != "0" and parse_float(token) != 0:
                row, column = divmod(index, column_count)
                source, target = str(row + 1), str(offset + column + 1)
                self._builder.add_edge(source, target, not offset, [("weight", token)])
        self._matrix_entry_count += len(tokens)

    def _check_matrix_size(self) -> None:
        row_count, column_count = self._matrix_shape
        if self._section == "*matrix" and self._matrix_entry_count != row_count * column_count:
            raise ValueError(
                f"*Matrix has {self._matrix_entry_count:,} entries; "
                f"expected {row_count:,} x {column_count:,}"
            )


def _parse_attributes(tokens: list[str]) -> list[tuple[str, str]]:
    """Parse what follows an edge's vertices: an optional weight, then names and values."""
    if not tokens or tokens[0][0] in "[%":  # time intervals, or a comment
        return []
    has_weight = len(tokens) == 1 or not tokens[0].isalpha() or tokens[0].lower() in ("nan", "inf")
    tokens = ["weight"] * has_weight + [token.strip('"') for token in tokens]
    return list(zip(tokens[::2], tokens[1::2], strict=False))


def _unquote_token(token: str) -> str:
    if token[0] != '"':
        return decode_entities(token)
    if len(token) < 2 or token[-1] != '"':
        raise ValueError(f"the label that starts with {token[:50]} has unbalanced quotes")
    return decode_entities(token[1:-1])
