"""Timings of ``embed`` on every type of pencil, and of its kernels."""

import numpy as np

import figureground as fg
from benchmarks import networks, problems
from benchmarks.baselines import (
    solve_with_lanczos,
    solve_with_lapack,
    solve_with_lobpcg_amg,
    solve_with_shift_invert,
)
from benchmarks.eigen import SolverComparison, get_solver_name
from benchmarks.harness import measure_warm_seconds
from figureground.spectral.pencil import build_pencil
from figureground.spectral.solver.level import Level

# The baselines that are competitive on each type of pencil, the usual fastest first.
GRID_SOLVERS = (solve_with_lobpcg_amg, solve_with_shift_invert)
LANCZOS_ONLY = (solve_with_lanczos,)


def compare_solvers(name, solvers, weights, vector_count, order=None, angle=None):
    """Return a table row that compares ``embed`` with the fastest of ``solvers``."""
    comparison = SolverComparison(weights, vector_count, order, angle)
    best_seconds, best_name = max(10.0, 8 * comparison.embed_seconds), "every baseline timed out"
    for solver in solvers:
        if (seconds := comparison.time_baseline(solver, best_seconds)) < best_seconds:
            best_seconds, best_name = seconds, get_solver_name(solver)
    size = f"{len(comparison.degree):,} nodes, {vector_count} vectors"
    task = f"embed: {name}, {size}, {comparison.method}"
    return task, comparison.embed_seconds, best_name, best_seconds


def build_weights_and_order(image):
    grid = problems.build_photo_graph(image, 3)
    order = problems.build_sparse_order(grid, 1).to_sparse(skew=True)
    order.eliminate_zeros()
    return grid.to_sparse(), order


def generate_power_law(node_count):
    """Return a network with power-law degrees, without its isolated nodes."""
    weights = networks.generate_communities(node_count, 2, 10 * node_count, 0.8, tail=0.5)[0]
    has_edges = weights.sum(1) > 0
    return weights[has_edges][:, has_edges]


def benchmark_grids(photos, scratch):
    image = problems.read_image(photos[0])
    weights, order = build_weights_and_order(image)
    for count in (2, 16):
        yield compare_solvers("photo", GRID_SOLVERS, weights, count)
    yield compare_solvers("angular order", GRID_SOLVERS, weights, 2, order, np.pi / 8)
    for count in (2, 16):
        yield compare_solvers("the talk's order", LANCZOS_ONLY, weights, count, order)
        yield compare_solvers("signed", LANCZOS_ONLY, weights - 2 * abs(order), count)
        for t in (0.1, 0.6):
            graphs = fg.dual_graphs(image, t)
            yield compare_solvers(f"five graphs at t = {t}", LANCZOS_ONLY, graphs, count)
    volume = problems.build_volume_graph(64).to_sparse()
    yield compare_solvers("volume", [solve_with_lobpcg_amg, solve_with_lanczos], volume, 16)


def benchmark_graphs(photos, scratch):
    neighbours_2d = problems.generate_neighbour_graph(100_000, 2)[0]
    neighbours_10d = problems.generate_neighbour_graph(20_000, 10)[0]
    tree = problems.generate_tree(50_000)
    for count in (2, 16):
        yield compare_solvers("neighbours in 2-D", GRID_SOLVERS[::-1], neighbours_2d, count)
        yield compare_solvers("neighbours in 10-D", LANCZOS_ONLY, neighbours_10d, count)
        yield compare_solvers("tree", [solve_with_shift_invert], tree, count)
    for node_count, counts in ((12_000, [2, 16]), (50_000, [2, 16]), (1_000_000, [2])):
        weights = generate_power_law(node_count)
        for count in counts:
            yield compare_solvers("power law", LANCZOS_ONLY, weights, count)


def benchmark_small(photos, scratch):
    """Pencils below 10,000 nodes, where the absolute time matters more than the ratio."""
    image = problems.read_image(photos[0])
    for stride, counts in ((130, [2]), (40, [2, 16]), (12, [2, 16, 64]), (4, [2, 16])):
        weights = build_weights_and_order(image[::stride, ::stride])[0]
        solvers = [solve_with_lapack] * (stride > 10) + [solve_with_shift_invert, *LANCZOS_ONLY]
        for count in counts:
            yield compare_solvers("photo", solvers, weights, count)
    weights, order = build_weights_and_order(image[::12, ::12])
    for count in (2, 16, 64):
        yield compare_solvers("the talk's order", LANCZOS_ONLY, weights, count, order)
        yield compare_solvers("power law", LANCZOS_ONLY, generate_power_law(2000), count)


def benchmark_bandwidth(photos, scratch):
    """Compare each kernel with a multithreaded copy of as many bytes as it must transfer."""
    mosaic = problems.build_mosaic([problems.read_image(photos[0])], 3)
    grid = problems.build_photo_graph(mosaic, 3)
    level = Level(build_pencil(grid), np.float32, 24)
    csr_level = Level(build_pencil(grid.to_sparse()), np.float32, 24)
    x, y, z = blocks = [level.allocate_block() for _ in range(3)]
    for block in blocks:
        block[:] = 1
    block_bytes, weight_bytes = x.nbytes, level.rows.weights.nbytes
    coefficients = np.ones((48, 24))
    bandwidth = 2 * block_bytes / measure_warm_seconds(lambda: level.scale_rows(level.mass, x, y))
    kernels = {
        "matvec, CSR": (lambda: csr_level.apply_operator(x, y), 2 * (block_bytes + weight_bytes)),
        "matvec, grid": (lambda: level.apply_operator(x, y), 2 * block_bytes + weight_bytes),
        "gram": (lambda: level.compute_grams(x, y, z), 3 * block_bytes),
        "combine": (lambda: level.combine_blocks(coefficients, z, x, y), 3 * block_bytes),
    }
    baseline = f"memory at {bandwidth / 1e9:.0f} GB/s"
    for name, (run_kernel, byte_count) in kernels.items():
        seconds = measure_warm_seconds(run_kernel)
        yield f"kernel {name}: 1.4 million nodes", seconds, baseline, byte_count / bandwidth
