"""Edge lists and adjacency tables, through ``fg.read_graph`` and the ``cluster`` command."""

import csv
import io
import os
import re
import sys

import networkx as nx
import numpy as np
import pytest

import figureground as fg
from benchmarks.networks import generate_ranks


@pytest.fixture
def read_text(tmp_path):
    """A function that reads text as a file, and returns node names and dense weights."""

    def read_file(text, **options):
        (path := tmp_path / "edges.csv").write_bytes(text.encode())
        node_names, weights = fg.read_graph(path, **options)
        return node_names, weights.toarray().tolist()

    return read_file


@pytest.mark.parametrize(
    "text",
    [
        "007,NA,1.5\nNA,7,-2\n",
        "007,NA,1.5\rNA,7,-2\r",
        "\ufeffSource,Target,Weight\r\n\r\n007,NA,1.5\r\n,,\r\nNA,7,-2\r\n",
        "von;nach;Gewicht\n007;NA;1,5\nNA;7;-2\n",
        "sep=;\n007;NA;1,5;\nNA;7;-2;\n",
        "# comment\n007\tNA\t1,5\nNA\t7\t-2\n",
        '"007", "NA", "1,5"\n"NA", "7", "-2"',
        ",007,NA,1.5\n,NA,7,-2\n",
        "007  NA 1.5\nNA 7 -2\n",
        "007 NA 1,5\nNA 7 -2\n",
        "sep=\t\n007\tNA\t1.5\nNA\t7\t-2\n",
        "007|NA|1.5\nNA|7|-2\n",
        "007,NA,1\nNA,7,-2\n007,NA,5e-1\n",
        "Id,Target,Source,Weight\n1,NA,007,1.5\n2,7,NA,-2\n",
        ",user,friend,weight\n0,007,NA,1.5\n1,NA,7,\u22122\n",
        "id,user,friend,score\n1,007,NA,1.5\n2,NA,7,\u20132\n",
        '007 NA 1.5\n# a "remark\n#another\nNA 7 -2\n',
        "007,NA,1.5\n# second wave, May, unchecked\n# 007,7,9\nNA,7,-2\n",
        '"# a, b",,\n% c,,\n007,NA,1.5\nNA,7,-2\n',
        "from,to,w\n007,NA,1.5\n\ufeffFrom,To,W\nNA,7,-2\n",
        "007 NA {'weight': 1.5, 'colour': 'red'}\nNA 7 {'weight': np.int64(-2)}\n",
        "007,NA,{'a': 1, 'weight': 1.5}\nNA,7,{'weight': -2}\n",
        'start,end,source,target,note,weight\n1,2,007,NA,,1.5\n1,2,NA,7,"a, b",-2\n',
        'source,target,note,weight\n007,NA,"a\n\n# b",1.5\nNA,7,,-2\n',
        "# target source weight\nNA 007 1.5\n7 NA -2\n",
        "#target\tsource\tweight\nNA\t007\t1.5\n7\tNA\t-2\n",
        "#,source,target,weight\n1,007,NA,1.5\n2,NA,7,-2\n",
        ",007,NA,7\n007,-,1.5,0\nNA,0,-,-2\n7,0,0,-\n",
        "7 007 NA\n007 0 0 1.5\nNA -2 0 0\n7 0 0 0\n",
    ],
)
def test_dialects_give_the_same_graph(read_text, text):
    assert read_text(text) == (["007", "NA", "7"], np.diag([1.5, -2], 1).tolist())


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("header", [[], [("source", "target")]])
@pytest.mark.parametrize(
    "name", ["% body fat", "%CPU", "# of visits", "#tag", "%", "interface{}", "{}", "f {'a': 1}"]
)
def test_names_that_resemble_syntax_are_preserved(read_text, name, header, delimiter):
    edges = [("a", "b"), (name, "b"), ("a", name)]
    text = "".join(delimiter.join(row) + "\n" for row in header + edges)
    assert read_text(text) == (["a", "b", name], [[0, 1, 1], [0, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize("delimiter", ",\t")
def test_adjacency_table_labels_may_start_with_a_comment_marker(read_text, delimiter):
    text = ",% fat,BMI\n% fat,0,1\nBMI,2,0\n".replace(",", delimiter)
    assert read_text(text) == (["% fat", "BMI"], [[0, 1], [2, 0]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#a,#b\n#b,c\nc,#a\n", ["#a", "#b", "c"]),
        ("from,to\n#a,x\n#b,x\n", ["#a", "x", "#b"]),
        ('a,b\n"% fat",b\n', ["a", "b", "% fat"]),
        ("1 2\n#2 4\n2 3\n", ["1", "2", "3"]),
        ("# Friends,2020\na,b\nb,c\n", ["a", "b", "c"]),
        (",source,target\n0,a,b\n1,b,{}\n2,a,c\n", ["a", "b", "{}", "c"]),
        ("a,\u00e9,1\ne\u0301,b,1\n", ["a", "\u00e9", "b"]),
        ("A\u00a0B,c\nc,A B\n", ["A B", "c"]),
        (",0,1\n0,a,b\n1,b,c\n2,c,a\n", ["a", "b", "c"]),
        ("1,2\n2,3\n", ["1", "2", "3"]),
        ("from,to\n1,2\n2,3\n", ["1", "2", "3"]),
        ("user,friend\n1,2\n2,3\n", ["1", "2", "3"]),
    ],
)
def test_node_names(read_text, text, expected):
    assert read_text(text)[0] == expected


@pytest.mark.parametrize("delimiter", " ,\t")
def test_networkx_edge_list_round_trip(tmp_path, delimiter):
    graph = nx.DiGraph([("a{}", "b{}"), ("b{}", "c", {"weight": 2.5}), ("c", "a{}", {"x": "y, z"})])
    nx.write_edgelist(graph, path := tmp_path / "edges.txt", delimiter=delimiter)
    node_names, weights = fg.read_graph(str(path))
    assert node_names == list(graph)
    np.testing.assert_array_equal(weights.toarray(), nx.to_numpy_array(graph))


@pytest.mark.skipif(sys.platform == "win32", reason="requires /dev/fd")
def test_edge_list_is_read_from_a_pipe():
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "w") as stream:
        stream.write("#a,#b\n#b,c\n")
    with open(read_descriptor):
        assert fg.read_graph(f"/dev/fd/{read_descriptor}")[0] == ["#a", "#b", "c"]


def test_row_numbers_are_not_weights(read_text):
    assert read_text(",source,target\n0,a,b\n1,b,c\n")[1] == np.eye(3, k=1).tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b,1\n\nb,c,heavy\n", "line 3: the weight 'heavy'"),
        (b"a,b,x\nb,c,1\n", "line 1: the weight 'x'"),
        (b"a,b,1\nb,c,nan\n", "line 2"),
        (b"a,b,1\nb\n", "line 2"),
        (b"a,b,1\nb,c,1,5\n", "line 2"),
        (b"a\tb\t1,234\n", "line 1: the weight '1,234' may be"),
        (b"a;b;1.234\nb;c;2,5\n", "line 1: the weight '1.234' may be"),
        (b"person,pal\na,b\n", "line 1, ['person', 'pal'], may be a header"),
        (b"My network\na,b\n", "line 1, ['My network'], has one field"),
        ("é,b\n".encode("cp1252"), "not UTF-8"),
        (b"\n", "no edges"),
        (b"# only a comment\n", "no edges"),
        (b"a,b,old\nc,d,new\n", "line 1, ['a', 'b', 'old'], may be a header"),
        (b"start,end\nstart,a\na,end\n", "line 1, ['start', 'end'], may be a header"),
        (b"a,b\nb,c\n#c,d\n", "line 3, ['#c', 'd'], may be a comment"),
        (b"from,to\na,b\n% fat,c\n", "line 3, ['% fat', 'c'], may be a comment"),
        (b"% fat,b\na,b\n", "line 1, ['% fat', 'b'], may be a comment"),
        (b"fat,b\n% fat,b\n", "line 2, ['% fat', 'b'], may be a comment"),
        (b"% fat,c,2\na,b,1\n", "line 1, ['% fat', 'c', '2'], may be a comment"),
        (b"from,to\na,b\nto,from\nc,b\n", "line 3, ['to', 'from'], looks like a header"),
        (b"a,b\nfrom,to\nc,b\nc,a\n", "line 2, ['from', 'to'], looks like a header"),
        (b'from,to,note\na,b,"oh\nb,c,\n', "line 2 opens a quote"),
        (b"1,2\n#N/A,3\n2,3\n", "line 2, ['#N/A', '3'], may be a comment"),
        (b",a,b,c\na,0,1,0\nb,2,0,1\nc,0,3,0\nTotal,2,4,1\n", "unmatched names are ['Total']"),
        (b",A,B\na,0,1\nb,2,0\n", "looks like an adjacency table"),
        (b"from,to,count,score\na,b,1,2\n", "choose one with --weight"),
    ],
)
def test_malformed_or_ambiguous_text_is_rejected(tmp_path, content, message):
    (path := tmp_path / "edges.csv").write_bytes(content)
    with pytest.raises(ValueError, match=re.escape(message)):
        fg.read_graph(path)


def test_line_numbers_and_quoted_fields_span_read_buffers(read_text):
    rows, note = "a,b,,1\n" * 20_000, "text\n" * 20_000
    text = f'from,to,note,weight\n{rows}# comment\n\nb,a,"{note}",3\n{rows}'
    assert read_text(text) == (["a", "b"], [[0, 40_000], [3, 0]])
    with pytest.raises(ValueError, match="line 60005: the weight 'x'"):
        read_text(text + "a,b,,x")


def test_header_option_resolves_an_ambiguous_first_row(read_text):
    assert read_text("person,pal\na,b\n", header=True)[0] == ["a", "b"]
    assert read_text("person,pal\na,b\n", header=False)[0] == ["person", "pal", "a", "b"]


@pytest.mark.parametrize("header", ["source,target,id", "user,friend,timestamp"])
def test_other_numeric_columns_are_weights_only_on_request(read_text, header):
    text = header + "\na,b,7\nb,a,8\n"
    with pytest.warns(UserWarning, match="pass --weight"):
        assert read_text(text)[1] == [[0, 1], [1, 0]]
    assert read_text(text, weight=header.split(",")[2])[1] == [[0, 7], [8, 0]]


def test_title_is_skipped_with_a_warning(read_text):
    with pytest.warns(UserWarning, match="above the header on line 4"):
        assert read_text("Who knows whom\nMay, 2020\n\nfrom,to\na,b\n")[0] == ["a", "b"]


def test_names_that_differ_by_case_cause_a_warning(read_text):
    with pytest.warns(UserWarning, match="'Ann' and 'ann'"):
        assert read_text("Ann,Bo\nBo,ann\n")[0] == ["Ann", "Bo", "ann"]


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Type\na,b,Undirected\n",
        "# Undirected graph\na b\n",
        "% sym unweighted\n% 1 2 2\na b\n",
        "x,a,b\na,,\nb,1,\n",
    ],
)
def test_text_that_declares_itself_undirected(read_text, text):
    assert read_text(text) == (["a", "b"], [[0, 1], [1, 0]])


def test_command_reports_a_malformed_file_in_one_line(tmp_path, run_command):
    (path := tmp_path / "edges.csv").write_text("a,b,1\nb,c,heavy\n")
    status, output, errors = run_command("cluster", path)
    assert (status, output, errors.count("\n")) == (1, "", 1) and "line 2" in errors


def test_command_escapes_spreadsheet_formulas(tmp_path, run_command):
    (path := tmp_path / "edges.csv").write_text("=1+1,@b\n@b,-3\n")
    rows = csv.reader(io.StringIO(run_command("cluster", path, "-k", 3)[1]))
    expected = [["node", "cluster"], ["'=1+1", "2"], ["'@b", "1"], ["-3", "0"]]
    assert [row[:2] for row in rows] == expected


def test_command_prints_a_summary_and_writes_a_plot(tmp_path, run_command):
    pairs = zip(*generate_ranks(150, 3, 4000, 1)[0].tocoo().coords, strict=True)
    # The names are invalid Matplotlib math text, so they must be drawn literally.
    (path := tmp_path / "games.csv").write_text("".join(f"${a}^$,${b}^$\n" for a, b in pairs))
    status, table, summary = run_command("cluster", path, "--plot", tmp_path / "games.svg")
    assert status == 0 and len(table.splitlines()) == 151
    assert "direction determines the clusters\n3 clusters" in summary
    assert "front at the top" in (tmp_path / "games.svg").read_text("utf-8")
    assert "read as undirected\n1 cluster" in run_command("cluster", path, "--undirected")[2]
