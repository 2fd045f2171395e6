"""The cut criteria, against their definitions and the identities in the two papers."""

import itertools

import numpy as np
import pytest
from helpers import build_dense_pencil

import figureground as fg
from figureground.papers.scenes import five_nodes

criteria = fg.criteria


def test_best_ordered_bipartition_of_the_five_node_example():
    attraction, order = five_nodes()
    figures = [
        list(nodes) for size in range(1, 5) for nodes in itertools.combinations(range(5), size)
    ]
    best = max(figures, key=lambda figure: criteria.nassoc(attraction, figure, order))
    assert best == [0, 1, 2]
    assert criteria.nassoc(attraction, best, order) == pytest.approx(3.133893)


@pytest.mark.parametrize("seed", range(5))
def test_two_way_criteria_match_the_rayleigh_quotient(seed):
    rng = np.random.default_rng(seed)
    attraction, order = rng.random((2, 9, 9))
    attraction, order, figure = attraction + attraction.T, order - order.T, rng.permutation(9) < 4
    degree, ground = attraction.sum(1), ~figure
    cut, flow = figure @ attraction @ ground, ground @ order @ figure
    assert criteria.assoc(attraction, figure) == pytest.approx(figure @ attraction @ figure)
    assert criteria.cut(attraction, figure) == pytest.approx(cut)
    assert criteria.difflow(order, ground, figure) == pytest.approx(flow)
    volumes = np.array([degree @ figure, degree @ ground])
    expected_ncut = (cut / volumes).sum() + 2 * flow / np.sqrt(volumes.prod())
    assert criteria.ncut(attraction, figure, order) == pytest.approx(expected_ncut)
    fraction = volumes[0] / volumes.sum()
    vector = np.sqrt(1 - fraction) * figure - 1j * np.sqrt(fraction) * ground
    quotient = vector.conj() @ (attraction + 1j * order) @ vector / (abs(vector) ** 2 @ degree)
    assert quotient == pytest.approx(criteria.nassoc(attraction, figure, order) / 2)
    assert quotient.real <= fg.embed(attraction, 1, order).values[0]


@pytest.mark.parametrize("seed", range(5))
def test_kway_criteria_match_the_trace_forms(seed):
    rng = np.random.default_rng(seed)
    graphs = [matrix + matrix.T for matrix in rng.normal(size=(3, 12, 12))]
    labels = np.arange(12) % 3
    matrix, degree = build_dense_pencil(graphs)
    indicators = np.eye(3)[labels] / np.sqrt(np.bincount(labels, degree))
    laplacian = sum(np.diag(np.maximum(graph, 0).sum(1)) - graph for graph in graphs)
    association, cut = criteria.kway_assoc(graphs, labels), criteria.kway_cut(graphs, labels)
    assert association == pytest.approx(np.trace(indicators.T @ matrix @ indicators))
    assert cut == pytest.approx(np.trace(indicators.T @ laplacian @ indicators))
    assert association <= fg.embed(graphs, 3).values.sum()


@pytest.mark.parametrize(
    ("criterion", "nodes", "message"),
    [
        (criteria.nassoc, [0, 1, 2], "figure and its complement must each contain a node"),
        (criteria.cut, [0, 3], "node indices must be from 0 to 2; got 0 to 3"),
        (criteria.cut, [True, False], "node mask has 2 entries; expected 3"),
        (criteria.kway_cut, [0, 1], "labels has 2 entries; expected 3"),
        (criteria.kway_cut, [0, 0, 7], "label 7 has a total degree of zero"),
    ],
)
def test_invalid_node_sets_are_rejected(criterion, nodes, message):
    with pytest.raises(ValueError, match=message):
        criterion(np.diag([1, 1, 0]), nodes)
