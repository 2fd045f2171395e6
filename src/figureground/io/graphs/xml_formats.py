"""GraphML and GEXF, of any version. Nested graphs are flattened, and each edge has a direction."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from figureground.io.graphs.builder import GraphBuilder
from figureground.io.graphs.graph_file import GraphFile

#: The values by which both formats say whether an edge is directed. The last three are GEXF 1.0's.
_IS_DIRECTED = {
    "directed": True, "true": True, "1": True,
    "undirected": False, "false": False, "0": False, "mutual": False,
    "dir": True, "sim": False, "dou": False,
}  # fmt: skip


def parse_graphml(file: GraphFile, builder: GraphBuilder) -> None:
    root, graph = _parse_document(file, "graphml")
    for tag in ("hyperedge", "locator"):
        if graph.find(f".//{tag}") is not None:
            raise ValueError(f"<{tag}> is not supported")
    attribute_names: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    for key in root.iterfind("key"):
        key_id = _get_attribute(key, "id")
        name = key.get("attr.name", key_id)
        for domain, names in attribute_names.items():
            if key.get("for", "all") in (domain, "all"):
                names[key_id] = name
                if domain == "edge":
                    builder.set_edge_default(name, key.findtext("default"))

    def add_graph(graph: Element, is_parent_directed: bool) -> None:
        is_directed = _parse_direction(graph, "edgedefault", is_parent_directed)
        for element in graph:
            if element.tag not in attribute_names:
                continue
            attributes = _list_graphml_data(element, attribute_names[element.tag])
            if element.tag == "node":
                builder.add_node(_get_attribute(element, "id"), _find_label(element, attributes))
            else:
                is_edge_directed = _parse_direction(element, "directed", is_directed)
                builder.add_edge(*_get_endpoints(element), is_edge_directed, attributes)
            for nested_graph in element.findall("graph"):
                add_graph(nested_graph, is_directed)

    add_graph(graph, is_parent_directed=False)


def _list_graphml_data(element: Element, names: dict[str, str]) -> list[tuple[str, str]]:
    """Return (name, value) pairs. A key with no declaration is its own name."""
    pairs = [(_get_attribute(data, "key"), data.text or "") for data in element.findall("data")]
    return [(names.get(key, key), value) for key, value in pairs]


def _find_label(node: Element, attributes: list[tuple[str, str]]) -> str | None:
    """Gephi writes ``label``, igraph and Cytoscape write ``name``, and yEd writes a NodeLabel."""
    values = dict(attributes)
    label = values.get("label") or values.get("name")
    return label or node.findtext("data//NodeLabel", "").strip()


def parse_gexf(file: GraphFile, builder: GraphBuilder) -> None:
    _, graph = _parse_document(file, "gexf")
    names = {}
    for attribute in graph.iterfind("attributes[@class='edge']/attribute"):
        key = _get_attribute(attribute, "id")
        names[key] = key if key == "weight" else attribute.get("title", key)
        builder.set_edge_default(names[key], attribute.findtext("default"))
    for node in graph.iter("node"):
        builder.add_node(_get_attribute(node, "id"), node.get("label"))
    is_directed = _parse_direction(graph, "defaultedgetype", default=False)
    for edge in graph.iter("edge"):
        # GEXF 1.0 has ``cardinal`` in place of ``weight``, and ``id`` in place of ``for``.
        attributes = [
            ("weight", edge.attrib[x]) for x in ("weight", "cardinal") if x in edge.attrib
        ]
        for value in edge.iter("attvalue"):
            key = value.get("id") or _get_attribute(value, "for")
            attributes.append((names.get(key, key), value.get("value", "")))
        is_edge_directed = _parse_direction(edge, "type", is_directed)
        builder.add_edge(*_get_endpoints(edge), is_edge_directed, attributes)


def _parse_document(file: GraphFile, root_tag: str) -> tuple[Element, Element]:
    """Return the root and its only graph. Tags lose their namespace, which varies by writer."""

    def reject_internal_dtd(name: str, system: object, public: object, has_subset: int) -> None:
        if has_subset:
            raise ValueError("a DOCTYPE with declarations, such as entities, is not supported")

    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = reject_internal_dtd
    parser.StartElementHandler = lambda tag, values: tree.start(tag.rpartition(":")[2], values)
    parser.EndElementHandler = lambda tag: tree.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = tree.data
    parser.Parse(file.read_bytes(), True)
    root = tree.close()
    if root.tag != root_tag:
        raise ValueError(f"its root element is <{root.tag}>; expected <{root_tag}>")
    if len(graphs := root.findall("graph")) != 1:
        raise ValueError(f"it has {len(graphs)} top-level graphs; expected 1")
    return root, graphs[0]


def _get_attribute(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise ValueError(f"<{element.tag}> with {element.attrib} lacks the attribute {name!r}")
    return value


def _get_endpoints(edge: Element) -> tuple[str, str]:
    return _get_attribute(edge, "source"), _get_attribute(edge, "target")


def _parse_direction(element: Element, name: str, default: bool) -> bool:
    """Return whether the XML attribute ``name`` means "directed", or ``default`` if absent."""
    if (value := element.get(name)) is None:
        return default
    if value.lower() not in _IS_DIRECTED:
        raise ValueError(f"<{element.tag}> has {name}={value!r}, which is not a direction")
    return _IS_DIRECTED[value.lower()]
