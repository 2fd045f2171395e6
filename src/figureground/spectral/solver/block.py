"""A block of Ritz vectors, and the Rayleigh-Ritz steps that all iterative methods share."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigvalsh

from figureground.runtime.arrays import Array
from figureground.spectral.solver.accuracy import compute_gap_tolerances
from figureground.spectral.solver.level import Level

#: Called as (rhs, out, scratch); writes an approximate solution for ``rhs`` to ``out``.
type Preconditioner = Callable[[Array, Array, Array], None]

#: A new vector's rounding error grows with the squared norm of its coefficients, up to this limit.
_MAX_AMPLIFICATION = 10
#: Easy problems converge within this many LOBPCG steps, which skip reorthogonalisation.
_FAST_STEP_COUNT = 3
_NO_GRAMS = np.empty((2, 0, 0))


class RitzBlock:
    """Ritz vectors of one level, (nodes, width), with their ascending gaps.

    The columns beyond those requested are guard vectors, which accelerate convergence.
    """

    def __init__(self, level: Level) -> None:
        self.level, self.gaps = level, np.zeros(level.width)
        self.vectors, self.scratch = level.allocate_block(), level.allocate_block()
        self.residual = level.allocate_block()  #: L vectors - D vectors diag(gaps)
        self._search = level.allocate_block()  #: LOBPCG's preconditioned residual
        #: LOBPCG's previous update, or the previous term of the Chebyshev recurrence.
        self._history = level.allocate_block()
        self.matvec_count = 0  #: matvecs of the Chebyshev filter
        self.step_count = 0  #: LOBPCG steps
        self._in_recurrence = self._is_orthonormal = False
        #: B' D B and B' L B for the leading blocks B of the next basis, from the previous step.
        self._cached_grams = _NO_GRAMS

    @classmethod
    def from_noise(cls, level: Level) -> Self:
        block = cls(level)
        block.fill_with_noise()
        return block

    def fill_with_noise(self) -> None:
        """Set ``vectors`` to seeded noise, which overlaps every eigenvector about equally."""
        level = self.level
        noise = self.scratch.view(level.real_dtype)
        np.random.default_rng(0).random(dtype=level.real_dtype, out=noise)
        noise -= 0.5
        level.scale_rows(np.sqrt(level.inverse_mass), self.scratch, self.vectors)
        if not level.remainder.any():
            self.vectors[:, 0] = 1  # the exact first eigenvector if no weight is negative

    @cached_property
    def residual_norms(self) -> Array:
        level = self.level
        return np.sqrt(level.compute_column_dots(self.residual, self.residual, level.inverse_mass))

    def compute_final_gaps(self) -> Array:
        """Return the Ritz values of ``vectors`` as stored, without accumulated rounding error."""
        mass, energy = self._compute_grams_with_vectors(self.vectors)
        gaps: Array = eigvalsh(energy + energy.conj().T, mass + mass.conj().T, check_finite=False)
        return gaps

    def estimate_rounding_errors(self) -> Array:
        """Return each gap's rounding error. It arises from ``level.remainder`` alone."""
        level = self.level
        if not level.remainder.any():
            return np.zeros(level.width)
        cancellation = level.compute_column_dots(self.vectors, self.vectors, abs(level.remainder))
        return 2 * float(np.finfo(level.dtype).eps) * cancellation

    def has_sufficient_precision(self, vector_count: int, tol: float) -> bool:
        """Return False if signs or phases cancel to a gap too small for single precision."""
        if self.level.is_double:
            return True
        # The factor allows for the long sums in the rows of high-degree nodes.
        errors = 16 * self.estimate_rounding_errors()
        return bool((errors <= compute_gap_tolerances(self.gaps, vector_count, tol)).all())

    def apply_rayleigh_ritz(self) -> None:
        """Replace arbitrary ``vectors`` with the Ritz vectors of their span."""
        self.level.apply_operator(self.vectors, self.residual, self.gaps)
        self._is_orthonormal = False
        self._orthonormalise_vectors()

    def apply_filter(self, low: float, high: float, matvec_count: int, restart: bool) -> None:
        """Continue, or ``restart``, a Chebyshev recurrence that damps the gaps in [low, high]."""
        self._in_recurrence &= not restart
        for _ in range(matvec_count):
            scale = (2 if self._in_recurrence else 1) / (high - low)
            self.level.apply_operator(
                self.vectors, self._history, row_scale=self.level.inverse_mass,
                x_factor=scale * (high + low), out_factor=-float(self._in_recurrence),
                gain=-2 * scale,
            )  # fmt: skip
            self.vectors, self._history, self._in_recurrence = self._history, self.vectors, True
        self.matvec_count += matvec_count
        self.apply_rayleigh_ritz()

    def run_lobpcg_step(self, precondition: Preconditioner) -> None:
        """Apply Rayleigh-Ritz to the vectors, preconditioned residuals and previous update."""
        level, self._in_recurrence = self.level, False
        precondition(self.residual, self._search, self.scratch)
        if self.step_count >= _FAST_STEP_COUNT:
            self._orthogonalise_search()
            self._cached_grams = _NO_GRAMS
        if self.step_count:
            coefficients = self._solve_projected([self.vectors, self._history, self._search])
            update = coefficients[level.width :]
            level.combine_blocks(update, self.scratch, self._history, self._search)
            self._history, self.scratch = self.scratch, self._history
            coefficients = np.vstack([coefficients[: level.width], np.eye(level.width)])
        else:
            # The first update lies in the span of the search directions, which can replace it.
            coefficients = self._solve_projected([self.vectors, self._search])
            self._history, self._search = self._search, self._history
        self._update_vectors(coefficients, self._history)
        self.step_count += 1
        self._orthonormalise_vectors()

    def _orthonormalise_vectors(self) -> None:
        """Repeat Rayleigh-Ritz on ``vectors`` alone until it no longer amplifies rounding error."""
        for _ in range(4):
            if self._is_orthonormal:
                return
            self._cached_grams = _NO_GRAMS
            coefficients = self._solve_projected([self.vectors])
            if self._in_recurrence:  # it stays valid if both terms get the same transformation
                self.level.combine_blocks(coefficients, self.scratch, self._history)
                self._history, self.scratch = self.scratch, self._history
            self._update_vectors(coefficients)

    def _orthogonalise_search(self) -> None:
        """Project ``vectors`` out of the search directions.

        With tiny gaps the directions lie almost in the span of ``vectors``, and the projected
        problem would discard their orthogonal component as rounding error.
        """
        overlap = self.level.compute_grams(self.vectors, self._search, self._search)[0]
        coefficients = np.vstack([np.eye(len(overlap)), -overlap])
        self.level.combine_blocks(coefficients, self.scratch, self._search, self.vectors)
        self._search, self.scratch = self.scratch, self._search

    def _update_vectors(self, coefficients: Array, directions: Array | None = None) -> None:
        """Set vectors = [vectors, directions] @ coefficients, and recompute the residual."""
        self.level.combine_blocks(coefficients, self.scratch, self.vectors, directions)
        self.vectors, self.scratch = self.scratch, self.vectors
        self.level.apply_operator(self.vectors, self.residual, self.gaps)
        vars(self).pop("residual_norms", None)

    def _solve_projected(self, basis: list[Array]) -> Array:
        """Solve the eigenproblem projected on ``basis``; set ``gaps``, and return coefficients."""
        grams, width = self._compute_basis_grams(basis), self.level.width
        if not np.isfinite(grams).all():
            raise np.linalg.LinAlgError(f"the basis overflowed {self.level.dtype}")
        mass, energy = grams
        orthonormal = _orthonormalise_basis(
            mass, width, 300 * float(np.finfo(self.level.dtype).eps)
        )
        projected = orthonormal.conj().T @ energy @ orthonormal
        gaps, rotation = np.linalg.eigh((projected + projected.conj().T) / 2)
        self.gaps = gaps[:width]
        coefficients: Array = orthonormal @ rotation[:, :width]
        # The next basis starts with the new vectors and their history. Both are combinations of
        # this basis, so their Gram matrices follow from ``grams`` without a pass over the nodes.
        size = len(coefficients)
        history = coefficients.copy() if len(basis) == 3 else np.eye(size, size - width, -width)
        history[:width] = 0
        next_basis = np.hstack([coefficients, history])
        next_grams = next_basis.conj().T @ grams @ next_basis
        amplification = abs(mass.diagonal()) @ abs(next_basis) ** 2
        self._is_orthonormal = bool(amplification[:width].max() < _MAX_AMPLIFICATION)
        is_accurate = (amplification <= _MAX_AMPLIFICATION * next_grams[0].diagonal().real).all()
        self._cached_grams = next_grams if is_accurate else _NO_GRAMS
        return coefficients

    def _compute_basis_grams(self, basis: list[Array]) -> Array:
        """Return B' D B and B' L B, where B is the horizontal concatenation of ``basis``."""
        level, width, cached_size = self.level, self.level.width, self._cached_grams.shape[1]
        grams = np.zeros((2, len(basis) * width, len(basis) * width), level.double_dtype)
        grams[:, :cached_size, :cached_size] = self._cached_grams
        tiles = grams.reshape(2, len(basis), width, len(basis), width)
        for new in range(cached_size // width, len(basis)):
            tile = self._compute_grams_with_vectors(basis[new])
            tiles[:, 0, :, new], tiles[:, new, :, 0] = tile.conj().transpose(0, 2, 1), tile
            if new:
                level.apply_operator(basis[new], self.scratch)
            for old in range(1, new + 1):
                tile = level.compute_grams(basis[old], basis[new], self.scratch)
                tiles[:, new, :, old], tiles[:, old, :, new] = tile.conj().transpose(0, 2, 1), tile
        return grams

    def _compute_grams_with_vectors(self, left: Array) -> Array:
        """Return left' D vectors and left' L vectors. Using the residual saves a matvec."""
        grams = self.level.compute_grams(left, self.vectors, self.residual)
        grams[1] += grams[0] * self.gaps
        return grams


def _orthonormalise_basis(mass: Array, width: int, threshold: float) -> Array:
    """Return the coefficients of an orthonormal basis, given the Gram matrix ``mass``.

    It spans all of the first ``width`` columns. Of the other columns it keeps only the directions
    whose squared norm exceeds ``threshold``.
    """
    norms = np.sqrt(abs(mass.diagonal()))
    # A column of smaller norm is negligible, and its square may have underflowed.
    unit = np.eye(len(mass)) / np.where(norms > threshold**3, norms, np.inf)
    values, directions = np.linalg.eigh(unit[:, :width].T @ mass @ unit[:, :width])
    leading: Array = unit[:, :width] @ directions / np.sqrt(np.maximum(values, threshold))
    if len(mass) == width:
        return leading
    trailing = unit[:, width:] - leading @ (leading.conj().T @ mass @ unit[:, width:])
    values, directions = np.linalg.eigh(trailing.conj().T @ mass @ trailing)
    is_kept = values > threshold * values.max(initial=1)
    return np.hstack([leading, trailing @ directions[:, is_kept] / np.sqrt(values[is_kept])])
