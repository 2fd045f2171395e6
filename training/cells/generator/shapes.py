"""Label maps of round, spread and rod-shaped cells, scattered, in colonies or confluent."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from training.cells.generator.fields import generate_noise, sample_log_uniform, sample_strength

type ShapeKind = Literal["round", "spread", "sheet", "rod"]

_MAX_ATTEMPT_COUNT = 1500


@dataclass(frozen=True)
class _Population:
    """The distribution of the cells of one image."""

    radius: float  #: the geometric mean of an ellipse's semi-axes, or a rod's half width
    radius_spread: float  #: the standard deviation of its logarithm
    max_aspect: float
    is_rod: bool
    lobe_amplitude: float
    bend: float
    max_overlap: float  #: the fraction of a new cell that may lie on other cells
    spacing: float  #: between the centres of neighbours, relative to that at which they touch
    attachment_probability: float  #: that a new cell is placed beside another
    bud_probability: float  #: that an attached cell is much smaller


@dataclass(frozen=True)
class Layout:
    labels: np.ndarray
    #: (cells, 5): the row, the column, the angle, and the long and short semi-axes.
    cells: np.ndarray


def _sample_population(rng: Generator, kind: ShapeKind, size: float) -> _Population:
    attachment = rng.choice([0, 0.4, 0.8, 0.97])
    if kind == "rod":
        aspect = sample_log_uniform(rng, 2.5, 14)
        return _Population(
            size / 2 / aspect**0.25, rng.uniform(0, 0.1), aspect, True, 0,
            sample_strength(rng, 0.6, 0.5), rng.uniform(0.01, 0.12), rng.uniform(0.9, 1.15),
            attachment, 0,
        )  # fmt: skip
    if kind == "round":
        return _Population(
            size / 2, rng.uniform(0.02, 0.3), 1 + sample_strength(rng, 0.8, 1.1), False,
            sample_strength(rng, 0.5, 0.1), sample_strength(rng, 0.2, 0.4), rng.uniform(0.03, 0.25),
            rng.uniform(0.8, 1.05), attachment, sample_strength(rng, 0.25, 0.4),
        )  # fmt: skip
    if kind == "spread":
        return _Population(
            size / 1.7, rng.uniform(0.1, 0.3), sample_log_uniform(rng, 1.5, 6), False,
            rng.uniform(0.08, 0.35), rng.uniform(0, 0.4), rng.uniform(0.1, 0.4),
            rng.uniform(0.7, 1), attachment, 0,
        )  # fmt: skip
    return _Population(
        size / 1.45, rng.uniform(0.05, 0.25), rng.uniform(1.1, 2.4), False, rng.uniform(0, 0.12),
        0.1, 0.68, rng.uniform(0.6, 0.75), 0.95, 0,
    )  # fmt: skip


def _sample_cell(rng: Generator, population: _Population, cells: list, side: int) -> tuple:
    """Return the row, column, angle and semi-axes of a candidate cell."""
    radius = population.radius * np.exp(rng.normal(0, population.radius_spread))
    is_attached = cells and rng.random() < population.attachment_probability
    if is_attached and rng.random() < population.bud_probability:
        radius *= rng.uniform(0.4, 0.7)
    if population.is_rod:
        long, short = radius * max(1.3, population.max_aspect * rng.uniform(0.45, 1)), radius
    else:
        elongation = rng.uniform(1, population.max_aspect) ** 0.5
        long, short = radius * elongation, radius / elongation
    if not is_attached:
        return *rng.uniform(0, side, 2), rng.uniform(0, np.pi), long, short
    row, column, angle, parent_long, parent_short = cells[rng.integers(len(cells))]
    direction = rng.uniform(0, 2 * np.pi)
    along, across = np.cos(direction), np.sin(direction)
    if population.is_rod:  # end to end, as after a division, or side by side
        along, across = (np.sign(along), 0) if rng.random() < 0.4 else (along / 2, np.sign(across))
    offset = complex(along * (long + parent_long), across * (short + parent_short))
    offset *= population.spacing * np.exp(1j * angle)
    return row + offset.real, column + offset.imag, angle + rng.normal(0, short / long), long, short


def _compute_cell_radius(
    rng: Generator, population: _Population, offsets: np.ndarray, long: float, short: float
) -> np.ndarray:
    """Return a radius that is 1 on the outline, at complex ``offsets`` in the cell's own axes."""
    along = offsets.real
    across = offsets.imag + float(rng.normal(0, population.bend) / long) * along**2 / 2
    if population.is_rod:
        return np.hypot(np.maximum(abs(along) - (long - short), 0), across) / short
    along, across = along / long, across / short
    radius = np.hypot(along, across)
    if not population.lobe_amplitude:
        return radius
    direction = np.arctan2(across, along)
    lobes = sum(
        rng.normal(0, 1.6 / order) * np.cos(order * direction + rng.uniform(0, 7))
        for order in (2, 3, 4, int(rng.integers(5, 9)))
    )
    return radius * np.exp(-population.lobe_amplitude * lobes).clip(0.63, 2)


def generate_layout(
    rng: Generator, kind: ShapeKind, size: float, side: int, coverage: float
) -> Layout:
    """Add cells of about ``size`` pixels to a square, until they fill the fraction ``coverage``."""
    population = _sample_population(rng, kind, size)
    distortion = size * sample_strength(rng, 0.3 if kind in ("round", "rod") else 1, 0.045)
    y, x = (
        coordinate + distortion * generate_noise(rng, size * rng.uniform(0.25, 0.7), side)
        for coordinate in np.indices((side, side), np.float32)
    )
    positions = y + 1j * x
    labels, min_radius = np.zeros((side, side), np.uint16), np.ones((side, side), np.float32)
    cells, covered_area = [], 0
    for _ in range(min(_MAX_ATTEMPT_COUNT, int(30 * (side / size) ** 2))):
        row, column, angle, long, short = map(float, _sample_cell(rng, population, cells, side))
        centre = tuple(min(max(int(value), 0), side - 1) for value in (row, column))
        if min_radius[centre] < 0.95 or max(abs(row - centre[0]), abs(column - centre[1])) > short:
            continue
        extent = long * (1.6 if population.lobe_amplitude > 0.1 else 1.25) + 2
        box = tuple(slice(max(0, int(value - extent)), int(value + extent)) for value in centre)
        offsets = (positions[box] - complex(row, column)) * complex(np.exp(-1j * angle))
        radius = _compute_cell_radius(rng, population, offsets, long, short)
        covered_labels = labels[box][radius < 1]
        overlap = np.count_nonzero(covered_labels)
        if overlap >= population.max_overlap * len(covered_labels):
            continue
        cells.append((row, column, angle, long, short))
        labels[box][radius < min_radius[box]] = len(cells)
        np.minimum(min_radius[box], radius, out=min_radius[box])
        covered_area += len(covered_labels) - overlap
        if covered_area > coverage * side**2:
            break
    return Layout(labels, np.reshape(cells, (-1, 5)))
