"""Selection of the methods for a pencil, with all of its thresholds."""

import numpy as np

from figureground.spectral.connectivity import label_components
from figureground.spectral.locality import estimate_neighbour_overlap
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.level import compute_block_width
from figureground.spectral.solver.result import Method

#: LAPACK is as fast as an iterative method up to this many nodes, plus three block widths.
_MAX_SMALL_NODES = 100
#: Above this many entries, building coarse levels or subgraphs saves more time than it costs.
_MIN_LARGE_ENTRIES = 150_000
#: Below this repulsion ratio the leading gaps stay near 0, as the forest method requires.
_MAX_FOREST_REPULSION = 0.02
#: The fill-in of the forest's factor is at most a dense matrix with about one row for each cycle.
_MAX_FOREST_CYCLES = 2000
#: The filter's budget if another method follows. Multigrid costs nearly this many matvecs.
FILTER_MATVEC_BUDGET = 150
#: LOBPCG's step limit, and the lower one if a cheap factorisation follows.
_MAX_STEPS, _MAX_STEPS_BEFORE_FACTORISING = 300, 40
#: Up to this many nodes, a factorisation takes at most seconds even without small separators.
_MAX_CHEAP_FACTOR_NODES = 10_000
#: The memory limit for the factors of "shift_invert".
MAX_FACTOR_BYTES = 4e9


def choose_methods(pencil: Pencil, vector_count: int) -> list[Method]:
    """Return the methods to try, in order, until one converges.

    ==============================================  ========================================
    Pencil                                          Methods
    ==============================================  ========================================
    Small                                           dense
    Nearly a forest, with at most weak repulsion    forest, shift_invert
    Nearly a forest, otherwise                      filter, shift_invert
    A large mesh, without repulsion or order        multigrid, shift_invert
    Large, with order that exceeds some degrees     local, filter, multigrid, shift_invert
    Any other                                       filter, multigrid, shift_invert
    ==============================================  ========================================
    """
    node_count = len(pencil)
    if node_count <= _MAX_SMALL_NODES + 3 * compute_block_width(vector_count, node_count):
        return ["dense"]
    ratio, is_large = pencil.repulsion_ratio, pencil.entry_count > _MIN_LARGE_ENTRIES
    if _is_nearly_forest(pencil):
        return ["forest" if ratio.max() < _MAX_FOREST_REPULSION else "filter", "shift_invert"]
    if is_large and not ratio.any() and _is_mesh(pencil):
        return ["multigrid", "shift_invert"]
    if is_large and np.count_nonzero(ratio > 1) > vector_count:
        return ["local", "filter", "multigrid", "shift_invert"]
    return ["filter", "multigrid", "shift_invert"]


def choose_step_limit(method: Method, pencil: Pencil, has_fallback: bool) -> int:
    """Return the number of LOBPCG steps after which ``method`` stops in one precision."""
    has_cheap_factors = method == "forest" or len(pencil) <= _MAX_CHEAP_FACTOR_NODES
    return _MAX_STEPS_BEFORE_FACTORISING if has_fallback and has_cheap_factors else _MAX_STEPS


def _is_nearly_forest(pencil: Pencil) -> bool:
    """Return whether there is at most one independent cycle for every ten nodes."""
    node_count = len(pencil)
    if pencil.entry_count > 3.2 * node_count:  # per node: a self-loop, and 1.1 edges stored twice
        return False
    pairs = np.column_stack(pencil.upper_triangle.coords)
    cycle_count = len(pairs) - node_count + label_components(pairs, node_count).max() + 1
    return bool(cycle_count <= min(node_count / 10, _MAX_FOREST_CYCLES))


def _is_mesh(pencil: Pencil) -> bool:
    """Return whether the graph is banded, or sparse with a high overlap of neighbourhoods."""
    if pencil.is_banded:
        return True
    is_sparse = pencil.entry_count < len(pencil) ** 2 / 300
    return is_sparse and estimate_neighbour_overlap(pencil.largest_term.to_raw_matrix()) > 1 / 3
