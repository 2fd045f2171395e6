"""Limits that keep the memory for a graph file proportional to the file's size."""

#: Compressed data may expand to this size, or by this ratio if that is more.
MAX_EXPANDED_BYTES, MAX_EXPANSION_RATIO = 64 * 2**20, 200
#: A file may declare this many nodes, plus so many for each edge that it lists.
MAX_DECLARED_NODES, MAX_NODES_PER_EDGE = 1_000_000, 20
#: Characters in a line of an edge list, an adjacency table or a Pajek file.
MAX_LINE_LENGTH = 4_000_000
#: Padding all rows to the longest may give this many cells, or multiply their number by this ratio.
MAX_PADDED_CELLS, MAX_PADDING_RATIO = 1_000_000, 32


def check_expanded_size(expanded_bytes: int, compressed_bytes: int) -> None:
    limit = max(MAX_EXPANDED_BYTES, MAX_EXPANSION_RATIO * compressed_bytes)
    if expanded_bytes > limit:
        raise ValueError(
            f"its {compressed_bytes:,} bytes expand past the limit of {limit:,} bytes; "
            "store it uncompressed"
        )


def check_node_count(node_count: int, edge_count: int) -> None:
    limit = MAX_DECLARED_NODES + MAX_NODES_PER_EDGE * edge_count
    if node_count > limit:
        raise ValueError(
            f"it declares {node_count:,} nodes, past the limit of {limit:,} for an edge count of "
            f"{edge_count:,}; use an edge list, which omits isolated nodes"
        )
