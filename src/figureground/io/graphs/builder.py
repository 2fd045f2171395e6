"""Node names and a weight matrix, from nodes and edges that have identifiers and attributes."""

import html
import math
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array

from figureground.runtime.arrays import Array

if TYPE_CHECKING:
    from figureground.spectral.matrices import Sparse

type NamedGraph = tuple[list[str], Sparse]

#: In order of precedence: the first that any edge has is the weight.
_WEIGHT_ATTRIBUTES = ("weight", "Weight", "value")


class GraphBuilder:
    """Collects a parser's nodes and edges. ``weight`` names the edge attribute to use."""

    def __init__(self, weight: str | None) -> None:
        self._weight = weight
        self._labels: dict[str, str] = {}
        self._endpoints: list[str] = []
        self._is_directed = bytearray()
        self._attribute_names: set[str] = set()
        #: For each attribute that may be the weight, (edge index, value) pairs.
        self._values: dict[str, list[tuple[int, str]]] = {
            name: [] for name in ([weight] if weight else _WEIGHT_ATTRIBUTES)
        }
        self._defaults: dict[str, str] = {}

    @property
    def edge_count(self) -> int:
        return len(self._is_directed)

    def has_node(self, node_id: str) -> bool:
        return node_id in self._labels

    def add_node(self, node_id: str, label: str | None = None) -> None:
        if node_id in self._labels:
            raise ValueError(f"two nodes have the id {node_id!r}")
        self._labels[node_id] = label or node_id

    def add_edge(
        self, source: str, target: str, is_directed: bool, attributes: Iterable[tuple[str, str]]
    ) -> None:
        """Add an edge between node ids. ``attributes`` are (name, value) pairs."""
        for name, value in attributes:
            self._attribute_names.add(name)
            if name in self._values and value.strip():
                self._values[name].append((len(self._is_directed), value))
        self._endpoints += sys.intern(source), sys.intern(target)
        self._is_directed.append(is_directed)

    def set_edge_default(self, name: str, value: str | None) -> None:
        if value and value.strip():
            self._attribute_names.add(name)
            self._defaults[name] = value

    def build_graph(self) -> NamedGraph:
        """Return the graph. Endpoints that were never added as nodes come last."""
        node_ids = list(dict.fromkeys([*self._labels, *self._endpoints]))
        if not node_ids:
            raise ValueError("it has no nodes")
        index_by_id = {node_id: index for index, node_id in enumerate(node_ids)}
        pairs = np.fromiter(map(index_by_id.__getitem__, self._endpoints), np.int32).reshape(-1, 2)
        is_undirected = ~np.frombuffer(self._is_directed, bool)
        weights = build_weight_matrix(len(node_ids), pairs, self._parse_weights(), is_undirected)
        return self._choose_names(node_ids), weights

    def _choose_names(self, node_ids: list[str]) -> list[str]:
        labels = [self._labels.get(node_id, node_id) for node_id in node_ids]
        label, count = Counter(labels).most_common(1)[0]
        if count == 1:
            return labels
        message = f"{count:,} nodes have the label {label!r}, so nodes are named by their ids"
        warnings.warn(message, stacklevel=4)
        return node_ids

    def _parse_weights(self) -> Array:
        name = next((x for x in self._values if self._values[x] or x in self._defaults), None)
        if name is None:
            if self._weight:
                raise ValueError(
                    f"no edge has the attribute {self._weight!r}; "
                    f"their attributes are {sorted(self._attribute_names)}"
                )
            return np.ones(self.edge_count)
        default = self._defaults.get(name, "1")
        if not math.isfinite(default_weight := parse_float(default)):
            raise ValueError(f"the default {name} is {default!r}; expected a finite number")
        weights = np.full(self.edge_count, default_weight)
        previous_index = None
        for index, text in self._values[name]:
            value = parse_float(text)
            if not math.isfinite(value):
                edge = self._describe_edge(index)
                raise ValueError(f"{edge} has the {name} {text!r}; expected a finite number")
            if index == previous_index and value != weights[index]:
                raise ValueError(
                    f"{self._describe_edge(index)} has several values of {name!r}, "
                    f"{weights[index]} and {value}; dynamic weights are not supported"
                )
            weights[index], previous_index = value, index
        return weights

    def _describe_edge(self, index: int) -> str:
        source, target = self._endpoints[2 * index : 2 * index + 2]
        return f"the edge from {source!r} to {target!r}"


def build_weight_matrix(
    node_count: int, pairs: Array, weights: Array, is_undirected: Array
) -> Sparse:
    """Sum ``weights`` at the (edges, 2) index ``pairs``, and mirror the undirected edges."""
    if (is_mirrored := is_undirected & (pairs[:, 0] != pairs[:, 1])).any():
        pairs = np.concatenate([pairs, pairs[is_mirrored, ::-1]])
        weights = np.concatenate([weights, weights[is_mirrored]])
    return coo_array((weights, tuple(pairs.T)), shape=(node_count, node_count)).tocsr()


def parse_float(text: str) -> float:
    """Return NaN if ``text`` is not a number."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def decode_entities(text: str) -> str:
    """Decode ``&amp;`` and ``&#233;``. Unlike in HTML, an entity needs its semicolon."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
