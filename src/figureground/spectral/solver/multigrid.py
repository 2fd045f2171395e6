"""An algebraic multigrid hierarchy, whose cycle approximates (L - shift D)^-1."""

from typing import NamedTuple, Self

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.contraction import list_group_members
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver import coarsen, kernels
from figureground.spectral.solver.dense import solve_dense
from figureground.spectral.solver.level import Level

_JACOBI_DAMPING = 0.9
#: Compensates for piecewise constant interpolation, which overestimates a smooth vector's energy.
_OVERCORRECTION = 1.6


class _CoarseLevel(NamedTuple):
    """A coarse level, with its transfer operator to the next finer level."""

    level: Level
    groups: Array  #: the coarse node of each fine node
    members: tuple[Array, Array]
    rotations: Array | None
    work_blocks: list[Array]
    #: Visit the level twice where that is cheap, so that accuracy does not degrade with depth.
    use_w_cycle: bool


class Multigrid:
    """Unsmoothed aggregation with damped Jacobi smoothing. ``levels[0]`` is the finest level."""

    def __init__(self, finest: Level, coarse_levels: list[_CoarseLevel], coarsest: Pencil) -> None:
        self.levels = [finest, *(coarse.level for coarse in coarse_levels)]
        self._coarse_levels = coarse_levels
        self._shift, self._jacobi_weights = 0.0, dict[int, Array]()
        #: All gaps and vectors of the coarsest level, if it is small enough for a dense solve.
        self.coarsest_eigenpairs = None
        if len(coarsest) <= max(300, 8 * finest.width):
            gaps, vectors, _ = solve_dense(coarsest, len(coarsest))
            self.coarsest_eigenpairs = gaps, vectors.astype(finest.dtype)

    @classmethod
    def from_level(cls, finest: Level) -> Self | None:
        """Build the hierarchy, or return None if the graph does not coarsen."""
        level, coarse_levels = finest, list[_CoarseLevel]()
        while level.node_count > max(8 * level.width, 100) or level is finest:
            strength = coarsen.FINE_STRENGTH if level is finest else coarsen.COARSE_STRENGTH
            groups, rotations = coarsen.aggregate_nodes(level, strength)
            if groups.max() < 2 * level.width or not coarsen.is_effective_coarsening(level, groups):
                break
            members = list_group_members(groups)
            pencil = level.build_coarse_pencil(groups, members, rotations)
            coarse = Level(pencil, level.dtype, level.width, scale=1.0)
            use_w_cycle = 2.5 * coarse.work < level.work
            work_blocks = [coarse.allocate_block() for _ in range(5)]
            coarse_levels.append(
                _CoarseLevel(coarse, groups, members, rotations, work_blocks, use_w_cycle)
            )
            level = coarse
        return cls(finest, coarse_levels, pencil) if coarse_levels else None

    def interpolate_block(
        self, index: int, coarse: Array, out: Array, gain: float = 1.0, rhs: Array | None = None
    ) -> None:
        """Interpolate from level ``index + 1`` to ``index``, and add a Jacobi sweep on ``rhs``."""
        level, transfer = self.levels[index], self._coarse_levels[index]
        map_row_ranges(
            kernels.interpolate_block, level.node_count, 8 * level.node_count, level.span,
            transfer.groups.view(np.uint32), transfer.rotations, gain, coarse,
            self.get_jacobi_weights(index), level.empty_block if rhs is None else rhs, out,
        )  # fmt: skip

    def set_shift(self, shift: float) -> None:
        """Set the shift of subsequent cycles, unless it is within 25% of the current one."""
        if abs(shift - self._shift) > 0.25 * abs(shift):
            self._shift, self._jacobi_weights = shift, {}

    def get_jacobi_weights(self, index: int) -> Array:
        """Return a level's damped Jacobi weights, reduced where signs or phases would diverge."""
        if index not in self._jacobi_weights:
            level, shift = self.levels[index], max(abs(self._shift), 1e-9)
            diagonal = np.maximum(level.diagonal, level.radius) + shift * level.mass
            self._jacobi_weights[index] = (_JACOBI_DAMPING / diagonal).astype(level.real_dtype)
        return self._jacobi_weights[index]

    def run_cycle(self, index: int, rhs: Array, out: Array, scratch: Array) -> None:
        """Approximately solve (L - shift D) out = rhs on level ``index``."""
        level, shift = self.levels[index], self._shift
        if level is self.levels[-1] and self.coarsest_eigenpairs:
            gaps, vectors = self.coarsest_eigenpairs
            inverse = (1 / np.maximum(abs(gaps - shift), abs(shift))).astype(level.real_dtype)
            out[:] = vectors @ (inverse[:, None] * (rhs.conj().T @ vectors).conj().T)
            return
        jacobi_weights = self.get_jacobi_weights(index)
        level.scale_rows(jacobi_weights, rhs, scratch)
        if level is not self.levels[-1]:
            residual = level.apply_operator(scratch, out, shift, rhs, gain=-1.0)
            correction = self._compute_correction(index, residual)
            self.interpolate_block(index, correction, scratch, self._get_gain(index), rhs)
        level.apply_operator(scratch, out, shift, rhs, jacobi_weights, x_factor=1.0, gain=-1.0)

    def _compute_correction(self, index: int, residual: Array) -> Array:
        """Restrict ``residual`` to level ``index + 1``, and solve there approximately."""
        level, _, members, rotations, work_blocks, use_w_cycle = self._coarse_levels[index]
        rhs, solution, scratch, second_rhs, second_solution = work_blocks
        map_row_ranges(
            kernels.restrict_block, level.node_count, 8 * len(residual), level.span, *members,
            rotations, residual, rhs,
        )  # fmt: skip
        self.run_cycle(index + 1, rhs, solution, scratch)
        if use_w_cycle and level is not self.levels[-1]:
            level.apply_operator(solution, second_rhs, self._shift, rhs, gain=-1.0)
            self.run_cycle(index + 1, second_rhs, second_solution, scratch)
            solution += second_solution
        return np.asarray(solution)

    def _get_gain(self, index: int) -> float:
        """Return the factor on the correction from level ``index + 1``.

        A W-cycle's second visit cancels any overshoot from coarser levels. In V-cycles the factors
        would multiply, and above 2 the next W-cycle would reverse the correction's sign.
        """
        coarse = self._coarse_levels[index]
        return _OVERCORRECTION if coarse.use_w_cycle or coarse.level is self.levels[-1] else 1.0
