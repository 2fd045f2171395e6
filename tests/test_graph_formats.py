"""GraphML, GEXF, GML, Pajek and matrix files, through ``fg.read_graph``."""

import bz2
import gzip
import lzma
import re

import igraph
import networkx as nx
import numpy as np
import pytest
from helpers import is_same_partition
from scipy import sparse
from scipy.io import mmwrite

import figureground as fg
from benchmarks.networks import generate_signed_blocks

NAMES = ["a", "b c", "é & ü", "007", "isolated"]
VERTICES = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
GML_NODES = 'node [ id 0 label "a" ] node [ id 1 label "b" ] node [ id 2 label "c" ] '
GRAPHML_NODES = '<node id="a"/><node id="b"/><node id="c"/>'
GEXF_NODES = (
    '<nodes><node id="0" label="a"/><node id="1" label="b"/><node id="2" label="c"/></nodes>'
)
#: A directed edge from a to b of weight 5, and an undirected one between b and c of weight 1.
MIXED = [[0, 5, 0], [0, 0, 1], [0, 1, 0]]


@pytest.fixture
def read_text(tmp_path):
    """A function that reads text as a file, and returns node names and dense weights."""

    def read_file(suffix, text, **options):
        (path := tmp_path / f"graph.{suffix}").write_bytes(text.encode())
        node_names, weights = fg.read_graph(path, **options)
        return node_names, weights.toarray().tolist()

    return read_file


def generate_edges(seed):
    """Return random (source, target, weight) edges, with parallel edges and self-loops."""
    rng = np.random.default_rng(seed)
    weights = rng.choice([1, -2, 0.25, 1e-5, 3e20], 12).tolist()
    return [(*rng.integers(4, size=2).tolist(), weight) for weight in weights]


def sum_edges(edges, is_directed):
    expected = np.zeros((len(NAMES),) * 2)
    for source, target, weight in edges:
        expected[source, target] += weight
        if not is_directed and source != target:
            expected[target, source] += weight
    return expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("graph_class", [nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("file_format", ["graphml", "gml", "gexf", "pajek"])
def test_files_written_by_networkx(tmp_path, file_format, graph_class, seed):
    graph, edges = graph_class(), generate_edges(seed)
    graph.add_nodes_from(NAMES)
    graph.add_weighted_edges_from((NAMES[j], NAMES[k], weight) for j, k, weight in edges)
    path = tmp_path / f"graph.{file_format}".replace("pajek", "net")
    getattr(nx, f"write_{file_format}")(graph, path)
    node_names, weights = fg.read_graph(path)
    assert node_names == NAMES
    np.testing.assert_allclose(weights.toarray(), sum_edges(edges, graph.is_directed()))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_directed", [False, True])
@pytest.mark.parametrize("suffix", ["graphml", "gml", "net"])
def test_files_written_by_igraph(tmp_path, suffix, is_directed, seed):
    edges = generate_edges(seed)
    graph = igraph.Graph(len(NAMES), [edge[:2] for edge in edges], is_directed)
    graph.vs["name"], graph.es["weight"] = NAMES, [edge[2] for edge in edges]
    graph.write(str(path := tmp_path / f"graph.{suffix}"))
    node_names, weights = fg.read_graph(path)
    assert node_names == NAMES
    np.testing.assert_allclose(weights.toarray(), sum_edges(edges, is_directed))


@pytest.mark.parametrize(
    "text",
    [
        VERTICES + "*Arcs\n1 2 5\n*Edges\n2 3\n",
        VERTICES + "*EDGES\n3 2\n\n% comment\n*arcs\n1 2 2\n1 2 3\n",
        VERTICES + "*Arcs\n1 2 5\n*Edgeslist\n2 3\n*Arcslist\n",
        VERTICES + "*Arcs\n1 2 4\n*Arcslist\n1 2\n2 3\n3 2\n1\n",
        VERTICES + "*Matrix\n0 5 0\n0.000 0\n1\n0 1 0\n",
        VERTICES + '*Arcs :1 "likes"\n1 2 5 c Red l "a b" [1-4]\n*Edges\n1: 2 3 c Blue\n',
        VERTICES + '*Arcs\na "b" 5\n*Edges\nb c [2-*]\n',
        "\ufeff% title\r\n*Network x.net\r\n*Vertices\t3\r\n 3 c 0.1 0.2 box\r\n 1 a\r\n 2 b\r\n"
        "*Arcs\r\n1\t2\t5\r\n*Edges\r\n2 3",
        "*Vertices 3\n0 a\n1 b\n2 c\n*Arcs\n0 1 5\n*Edges\n1 2\n",
        "*Partition p\n*Vertices 3\n1\n1\n2\n*Network n\n"
        + VERTICES
        + "*Arcs\n1 2 5\n*Edges\n2 3\n*Vector v\n*Vertices 3\n0.1\n0.2\n0.3\n",
    ],
)
def test_pajek_sections(read_text, text):
    assert read_text("net", text) == (["a", "b", "c"], MIXED)


@pytest.mark.parametrize("section", ["*Matrix\n2 3\n", "*Edges\n1 2 2\n1 3 3\n"])
def test_pajek_two_mode_network_with_unlisted_vertices(read_text, section):
    expected = ["1", "x", "3"], [[0, 2, 3], [2, 0, 0], [3, 0, 0]]
    assert read_text("net", '*Vertices 3 1\n2 "x"\n' + section) == expected


def test_nodes_with_equal_labels_are_named_by_id(read_text):
    with pytest.warns(UserWarning, match="2 nodes have the label 'x'"):
        result = read_text("net", '*Vertices 3\n1 "x"\n2 "x"\n3 "y"\n*Arcs\n1 2 5\n*Edges\n2 3\n')
    assert result == (["1", "2", "3"], MIXED)


@pytest.mark.parametrize(
    "body",
    [
        GML_NODES + "edge [ source 0 target 1 weight 50e-1 directed 1 ] edge [ source 1 target 2 ]",
        "edge [ source 0 target 1 value 2 ] edge [ source 0 target 1 value 3 ] # comment [\n"
        "edge [ source 1 target 2 directed 0 ] directed 1 " + GML_NODES,
        'node[id "x" label "a" graphics[x 1 label "z"]] node[id -1 name "b"]'
        'node[id 7 label "&#99;"]'
        'edge[source "x" target -1 directed 1 weight "5"] edge[source -1 target 7 label "]#"]',
    ],
)
def test_gml_variants(read_text, body):
    assert read_text("gml", f'Creator "x"\ngraph\n[\n{body}\n]') == (["a", "b", "c"], MIXED)


@pytest.mark.parametrize(
    "body",
    [
        '<key id="w" for="all" attr.name="weight"><default>5</default></key>'
        f'<graph edgedefault="directed">{GRAPHML_NODES}<edge source="a" target="b"/>'
        '<edge source="b" target="c" directed="false"><data key="w">1</data></edge></graph>',
        '<key id="k" for="node" attr.name="weight"><default>9</default></key>'
        '<graph edgedefault="undirected"><edge source="c" target="b"/>'
        '<edge source="a" target="b" directed="true"><data key="weight">5</data></edge>'
        f"{GRAPHML_NODES}</graph>",
        # yEd: a group node that holds a graph, and labels in its own namespace.
        '<key id="g" for="node" yfiles.type="nodegraphics"/><key id="w" attr.name="Weight"/>'
        '<graph edgedefault="directed"><node id="n0" yfiles.foldertype="group">'
        '<data key="g"><y:GroupNode><y:NodeLabel>a</y:NodeLabel></y:GroupNode></data>'
        '<graph edgedefault="undirected"><node id="n0::n0"><data key="g"><y:ShapeNode>'
        "<y:NodeLabel>b<y:LabelModel/></y:NodeLabel></y:ShapeNode></data></node>"
        '<node id="c"><port name="p"/></node><edge source="n0::n0" target="c" targetport="p"/>'
        '</graph></node><edge source="n0" target="n0::n0"><data key="w">5</data></edge></graph>',
    ],
)
@pytest.mark.parametrize("namespace", ["", 'xmlns="http://graphml.graphdrawing.org/xmlns"'])
def test_graphml_variants(read_text, namespace, body):
    text = (
        f'<!DOCTYPE graphml SYSTEM "graphml.dtd"><graphml {namespace} xmlns:y="y">{body}</graphml>'
    )
    assert read_text("graphml", text) == (["a", "b", "c"], MIXED)


@pytest.mark.parametrize(
    "graph",
    [
        f'<graph>{GEXF_NODES}<edges><edge source="0" target="1" type="directed" weight="2"/>'
        '<edge source="0" target="1" type="directed" weight="3" kind="x"/>'
        '<edge source="1" target="2"/></edges></graph>',
        '<graph defaultedgetype="directed"><attributes class="edge">'
        '<attribute id="0" title="value">'
        f"<default>5</default></attribute></attributes>{GEXF_NODES}<edges>"
        '<edge source="0" target="1"/><edge source="1" target="2" type="mutual">'
        '<attvalues><attvalue for="0" value="1"/></attvalues></edge></edges></graph>',
        '<graph><nodes><node id="0" label="a"><nodes><node id="1" label="b"/><node id="c"/></nodes>'
        '<edges><edge source="1" target="c" type="sim"/></edges></node></nodes>'
        '<edges><edge source="0" target="1" type="dir" cardinal="5"/></edges></graph>',
    ],
)
@pytest.mark.parametrize(
    "namespace", ["www.gephi.org/gexf", "www.gexf.net/1.2draft", "gexf.net/1.3", "www.gexf.net/1.3"]
)
def test_gexf_variants(read_text, namespace, graph):
    text = f'<gexf xmlns="http://{namespace}">{graph}</gexf>'
    assert read_text("gexf", text) == (["a", "b", "c"], MIXED)


def test_weight_option_selects_an_attribute(read_text):
    text = f"graph [ directed 1 {GML_NODES} edge [ source 0 target 1 weight 2 cost 7 ] ]"
    assert read_text("gml", text, weight="cost")[1][0] == [0, 7, 0]
    with pytest.raises(ValueError, match=r"no edge has the attribute 'price'.*'cost'"):
        read_text("gml", text, weight="price")


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("net", "1 2\n", "line 1: expected *Vertices"),
        ("net", "", "no nodes"),
        ("net", VERTICES + "*Edges\n1 4\n", "line 6: '4' is not one of the 3 vertices"),
        ("net", VERTICES + "*Edges\n1\n", "line 6: an edge needs two vertices"),
        ("net", VERTICES + "*Edges\n1 2 1,5\n", "the weight '1,5'"),
        ("net", VERTICES + "*Edges\n1 2 NA\n", "the weight 'NA'"),
        ("net", VERTICES + "*Matrix\n0 1 0\n", "3 entries; expected 3 x 3"),
        ("net", VERTICES + "*Arcs :1\n1 2\n*Arcs :2\n2 3\n", "line 7: multi-relational"),
        ("net", VERTICES + "*Events\n", "the section *events"),
        ("net", VERTICES + "3 d\n", "line 5: expected a new vertex number"),
        ("net", '*Vertices 1\n1 "a b\n', "unbalanced quotes"),
        ("paj", f"*Network a\n{VERTICES}*Network b\n{VERTICES}", "line 7: a second network"),
        ("gml", "graph [ node [ id 0 ] node [ id 0 ] ]", "two nodes have the id '0'"),
        ("gml", "graph [ node [ id 0 ] edge [ source 0 target 1 ] ]", "the target of the edge"),
        ("gml", f"graph [ {GML_NODES} edge [ source 0 target 1 weight NAN ] ]", "weight 'NAN'"),
        ("gml", f"graph [ {GML_NODES}", "ends inside a list"),
        ("gml", "graph [\nnode [ id ] ]", "line 2 has ']'; expected a value for 'id'"),
        ("gml", "graph [ ] graph [ ]", "2 graphs"),
        ("gml", "graph [ node [ id 0 graph [ ] ] ]", "nested"),
        ("graphml", "<graphml><graph/><graph/></graphml>", "2 top-level graphs"),
        ("graphml", "<graphml><graph><hyperedge/></graph></graphml>", "<hyperedge>"),
        ("graphml", '<graphml><graph edgedefault="up"/></graphml>', "edgedefault='up'"),
        ("graphml", '<graphml><graph><edge source="a"/></graph></graphml>', "attribute 'target'"),
        ("graphml", "<graphml><graph>", "line 1"),
        ("graphml", "<gexf><graph/></gexf>", "expected <graphml>"),
        (
            "gexf",
            '<gexf><graph><edges><edge source="a" target="b"><attvalues>'
            '<attvalue for="weight" value="1" end="5"/><attvalue for="weight" value="2" start="5"/>'
            "</attvalues></edge></edges></graph></gexf>",
            "dynamic weights",
        ),
        ("mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 1 1\n", "square"),
    ],
)
def test_malformed_or_unsupported_files_are_rejected(read_text, suffix, text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read_text(suffix, text)


@pytest.mark.parametrize(("compression", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", "1,2,5\n2,3,1\n3,2,1\n"),
        ("net", "*Vertices 3\n*Arcs\n1 2 5\n*Edges\n2 3\n"),
        ("mtx", "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 5\n2 3 1\n3 2 1\n"),
    ],
)
def test_compressed_files(tmp_path, suffix, text, compression, module):
    (path := tmp_path / f"graph.{suffix}.{compression}").write_bytes(module.compress(text.encode()))
    node_names, weights = fg.read_graph(path)
    assert (node_names, weights.toarray().tolist()) == (["1", "2", "3"], MIXED)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_npz_layouts(tmp_path, layout):
    sparse.save_npz(path := tmp_path / "graph.npz", sparse.coo_array(MIXED).asformat(layout))
    node_names, weights = fg.read_graph(path)
    assert (node_names, weights.toarray().tolist()) == (["0", "1", "2"], MIXED)


@pytest.mark.parametrize(("indices", "indptr"), [([10**6], [0, 1, 1]), ([], [0, 10**6, 0])])
def test_npz_with_invalid_indices_is_rejected(tmp_path, indices, indptr):
    arrays = {"data": np.ones(len(indices)), "indices": np.array(indices, int), "indptr": indptr}
    np.savez(path := tmp_path / "graph.npz", format="csc", shape=(2, 2), **arrays)
    with pytest.raises(ValueError, match=r"indices|indptr"):
        fg.read_graph(path)


@pytest.mark.parametrize(("suffix", "write"), [("mtx", mmwrite), ("npz", sparse.save_npz)])
def test_command_clusters_a_matrix_file(tmp_path, run_command, suffix, write):
    weights, truth = generate_signed_blocks(60, 2, 600, 0)
    write(path := tmp_path / f"graph.{suffix}", weights)
    assert run_command("cluster", path, "-o", output := tmp_path / "clusters.csv")[0] == 0
    assert is_same_partition(np.loadtxt(output, delimiter=",", skiprows=1)[:, 1], truth)
