"""Time ``embed`` and other eigensolvers at equal accuracy: python -m benchmarks.eigen PHOTO..."""

import argparse
import multiprocessing
import time
from pathlib import Path

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

import figureground as fg
from benchmarks import baselines
from benchmarks.harness import measure_seconds, measure_warm_seconds, print_table
from benchmarks.problems import build_photo_graph, read_image

TOLERANCES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-7)
BASELINES = (baselines.solve_with_lobpcg_amg, baselines.solve_with_shift_invert)
#: Neither of these has been the fastest on any photo.
SLOW_BASELINES = (baselines.solve_with_lanczos, baselines.solve_with_scikit_learn)
#: These have an absolute tolerance, so the search for it starts near the gaps.
ABSOLUTE_TOLERANCE_BASELINES = (baselines.solve_with_lobpcg_amg, baselines.solve_with_lanczos)


class SolverComparison:
    """One eigenproblem. The returned vectors are checked against a solution with tol=1e-5."""

    def __init__(self, weights, vector_count, order=None, angle=None):
        self.problem, self.vector_count = (weights, order, angle), vector_count
        self.matrix, self.degree = baselines.assemble_pencil(*self.problem)
        reference = fg.embed(weights, min(vector_count + 2, len(self.degree)), order, angle, 1e-5)
        self.reference_gaps = self.compute_gaps(reference.vectors)[:vector_count]
        result = fg.embed(weights, vector_count, order, angle)
        if not self.is_accurate(result.vectors):
            raise AssertionError(f"embed exceeded its tolerance with method {result.method!r}")
        self.method = result.method
        self.embed_seconds = measure_seconds(
            lambda: fg.embed(weights, vector_count, order, angle), 0.7
        )

    def compute_gaps(self, vectors):
        """Return 1 minus the Ritz values of ``vectors``, ascending."""
        weighted = self.degree[:, None] * vectors
        energy = vectors.conj().T @ (weighted - self.matrix @ vectors)
        return linalg.eigvalsh(energy, vectors.conj().T @ weighted)

    def is_accurate(self, vectors):
        errors = abs(self.compute_gaps(vectors) - self.reference_gaps)
        return (errors <= 0.002 * abs(self.reference_gaps) + 1e-9).all()

    def time_baseline(self, solver, timeout):
        """Return the seconds at the loosest accurate tolerance; infinity on a timeout."""
        is_absolute = solver in ABSOLUTE_TOLERANCE_BASELINES
        max_tol = max(abs(self.reference_gaps).max(), 1e-5) if is_absolute else np.inf
        for tol in (tol for tol in TOLERANCES if tol <= max_tol):
            with multiprocessing.get_context("fork").Pool(1, _initialise_worker, [self]) as pool:
                try:
                    seconds = pool.apply_async(_time_in_worker, [solver, tol]).get(timeout + 1.5)
                except multiprocessing.TimeoutError:
                    break
            if seconds is not None:
                return seconds
        return np.inf


def _initialise_worker(comparison):
    """Pass the problem to the worker by fork, which avoids pickling its matrices."""
    global _comparison
    _comparison = comparison


def _time_in_worker(solver, tol):
    """Return the solver's best time at ``tol``, or None if its result is inaccurate."""

    def run_solver():
        pencil = baselines.assemble_pencil(*_comparison.problem)
        return solver(*pencil, _comparison.vector_count, tol)

    start_time = time.perf_counter()
    vectors = run_solver()
    seconds = time.perf_counter() - start_time
    if not _comparison.is_accurate(vectors):
        return None
    for thread_count in (None, 1) if seconds < 0.3 else ():
        with threadpool_limits(thread_count):
            seconds = min(seconds, measure_seconds(run_solver, 0.1))
    return seconds


def get_solver_name(solver):
    return solver.__name__.removeprefix("solve_with_")


def benchmark_photos(photos, solvers, timeout):
    """Yield a row for each photo and radius. A baseline times out once an earlier one is faster."""
    for photo in photos:
        for radius in (2, 3, 5):
            grid = build_photo_graph(read_image(photo), radius)
            comparison, best_seconds, cells = SolverComparison(grid.to_sparse(), 16), timeout, []
            grid_seconds = measure_warm_seconds(lambda grid=grid: fg.embed(grid, 16), 0.5)
            for solver in solvers:
                seconds = comparison.time_baseline(solver, best_seconds)
                cells.append(seconds if seconds < np.inf else f"over {best_seconds:.3g}")
                best_seconds = min(best_seconds, seconds)
            speedup = best_seconds / comparison.embed_seconds
            yield photo.stem, radius, comparison.embed_seconds, grid_seconds, *cells, speedup


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--limit", type=float, default=20, help="a baseline's timeout in seconds")
    parser.add_argument("--all", action="store_true", help="add plain eigsh and scikit-learn")
    options = parser.parse_args()
    solvers = BASELINES + SLOW_BASELINES * options.all
    names = map(get_solver_name, solvers)
    header = ["Photo", "Radius", "embed, CSR", "embed, grid", *names, "Ratio"]
    rows = print_table(header, benchmark_photos(options.photos, solvers, options.limit))
    print(f"\nGeometric mean: {np.exp(np.mean([np.log(row[-1]) for row in rows])):.1f}x")
