"""GML: nested lists of keys and values."""

import re

from figureground.io.graphs.builder import GraphBuilder, decode_entities
from figureground.io.graphs.graph_file import GraphFile

type _Entries = list[tuple[str, str | _Entries]]

_TOKEN = re.compile(r'"[^"]*"?|#[^\r\n]*|[\[\]]|[^\s\[\]"#]+')
_IS_DIRECTED = {"0": False, "false": False, "1": True, "true": True}


def parse_gml(file: GraphFile, builder: GraphBuilder) -> None:
    graphs = _get_lists(_parse_entries(file.read_bytes().decode("utf-8-sig")), "graph")
    if len(graphs) != 1:
        raise ValueError(f"it has {len(graphs)} graphs; expected 1")
    for node in _get_lists(graphs[0], "node"):
        if _get_lists(node, "graph") or _get_lists(node, "node"):
            raise ValueError("a graph nested in a node is not supported")
        values = dict(_get_scalars(node))
        if "id" not in values:
            raise ValueError(f"the node {values} has no id")
        builder.add_node(values["id"], values.get("label") or values.get("name"))
    is_directed = _parse_direction(dict(_get_scalars(graphs[0])), default=False)
    for edge in _get_lists(graphs[0], "edge"):
        values = dict(attributes := _get_scalars(edge))
        for key in ("source", "target"):
            if key not in values or not builder.has_node(values[key]):
                raise ValueError(f"the {key} of the edge {values} is not the id of a node")
        is_edge_directed = _parse_direction(values, is_directed)  # Gephi sets it on each edge
        builder.add_edge(values["source"], values["target"], is_edge_directed, attributes)


def _parse_entries(text: str) -> _Entries:
    """Return the top-level (key, value) pairs. Numbers stay text."""
    stack: list[_Entries] = [[]]
    key = None
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] == "#":
            continue
        if key is None and (token[0].isalpha() or token[0] == "_"):
            key = token
        elif key is None and token == "]" and len(stack) > 1:
            stack.pop()
        elif key is None or token == "]":
            line_number = text.count("\n", 0, match.start()) + 1
            expected = "a key" if key is None else f"a value for {key!r}"
            raise ValueError(f"line {line_number} has {token[:50]!r}; expected {expected}")
        elif token == "[":
            stack.append([])
            stack[-2].append((key, stack[-1]))
            key = None
        else:
            stack[-1].append((key, decode_entities(token[1:-1]) if token[0] == '"' else token))
            key = None
    if len(stack) > 1 or key is not None:
        raise ValueError("it ends inside a list or a string")
    return stack[0]


def _get_lists(entries: _Entries, key: str) -> list[_Entries]:
    return [value for name, value in entries if name == key and isinstance(value, list)]


def _get_scalars(entries: _Entries) -> list[tuple[str, str]]:
    return [(name, value) for name, value in entries if isinstance(value, str)]


def _parse_direction(values: dict[str, str], default: bool) -> bool:
    if (value := values.get("directed")) is None:
        return default
    if value.lower() not in _IS_DIRECTED:
        raise ValueError(f"directed is {value!r}; expected 0 or 1")
    return _IS_DIRECTED[value.lower()]
