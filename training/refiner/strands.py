"""Generated hair, wires, rods and wheels, drawn at twice the resolution for exact alpha."""

import cv2
import numpy as np

from training.rendering import (
    Rng,
    Shape,
    blur_image,
    composite_over,
    fill_colour,
    generate_noise,
    multiply_channels,
    sample_colour,
    sample_log_uniform,
)


def sample_polygon(rng: Rng) -> np.ndarray:
    """(x, y) vertices of a polygon, a rounded box or a blob of about unit radius."""
    vertex_count = rng.choice([rng.integers(3, 8), 96])
    angle = (np.arange(vertex_count) + 0.5) * 2 * np.pi / vertex_count
    if rng.random() < 0.4:
        exponent = rng.choice([2, 4, 10])
        radius = (abs(np.cos(angle)) ** exponent + abs(np.sin(angle)) ** exponent) ** (
            -1 / exponent
        )
    else:
        radius = 1 + sum(
            rng.uniform(0, 0.2) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 5)
        )
    points = radius * (np.cos(angle) + 1j * rng.uniform(0.5, 1) * np.sin(angle))
    points *= np.exp(2j * np.pi * rng.random()) if rng.random() < 0.6 else 1
    return np.column_stack([points.real, points.imag])


def draw_lines(shape: Shape, groups: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """The alpha of groups of (line, vertex) points x + iy, each group with a width in pixels."""
    canvas = np.zeros((2 * shape[0], 2 * shape[1]), np.uint8)
    for points, width in groups:
        vertices = np.ascontiguousarray(32 * np.stack([points.real, points.imag], -1), np.int32)
        cv2.polylines(canvas, vertices, False, 255, max(1, round(2 * width)), cv2.LINE_8, 4)
    coverage = cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    return blur_image(coverage, 0.45)


def trace_curves(
    starts: np.ndarray,
    angles: np.ndarray,
    lengths: np.ndarray,
    bends: np.ndarray,
    vertex_count: int,
) -> np.ndarray:
    """Curves whose direction turns by ``bends``, a value or a row of values for each curve."""
    turns = np.broadcast_to(bends, (len(starts), vertex_count)).cumsum(1) / vertex_count
    steps = np.exp(1j * (angles[:, None] + turns)) * lengths[:, None] / vertex_count
    return starts[:, None] + steps.cumsum(1) - steps


def draw_curves(shape: Shape, rng: Rng) -> np.ndarray:
    """The alpha of a few wires that cross the whole frame."""
    count, length = rng.integers(1, 6), 3 * max(shape)
    angles = rng.uniform(0, 7) + rng.normal(0, rng.choice([0.02, 1]), count)
    starts = rng.random((count, 2)) @ [shape[1], 1j * shape[0]] - length / 2 * np.exp(1j * angles)
    curves = trace_curves(
        starts, angles, np.full(count, length), rng.normal(0, 0.15, (count, 1)), 24
    )
    return draw_lines(shape, [(curves, sample_log_uniform(0.7, 8, rng))])


def add_hair(foreground: np.ndarray, alpha: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Grow fur or hair from all of the outline or from a part of it."""
    shape, length = alpha.shape, sample_log_uniform(5, 90, rng)
    smoothed = blur_image(alpha, 5)
    hairiness = (generate_noise(shape, 180, rng) + rng.uniform(0, 2)).clip(0, 1)
    rows, columns = np.nonzero((abs(smoothed[::2, ::2] - 0.6) < 0.12) & (hairiness[::2, ::2] > 0.3))
    if len(rows) < 10:
        return foreground, alpha
    rows, columns = 2 * rows, 2 * columns
    gradient = [cv2.Sobel(smoothed, -1, *order)[rows, columns] for order in ((1, 0), (0, 1))]
    normals = np.arctan2(-gradient[1], -gradient[0])
    flow = rng.choice([-1.2, 0, 1.2]) + 0.5 * generate_noise(shape, 70, rng)[rows, columns]
    tufts = generate_noise(shape, sample_log_uniform(6, 40, rng), rng, 2)[
        rows, columns
    ] * rng.uniform(0, 0.5)
    body = alpha * (1 - hairiness * (1 - (4 * smoothed - 2).clip(0, 1)))
    if rng.random() < 0.35:
        weight = hairiness * ((1 - blur_image(alpha, 16)) * 6).clip(0, 1)
        colour = np.array([1, rng.uniform(0.7, 1), rng.uniform(0.45, 0.9)]) * sample_log_uniform(
            20, 250, rng
        )
        foreground = composite_over(fill_colour(shape, colour), weight, foreground)
    spread, curl = sample_log_uniform(0.04, 0.4, rng), sample_log_uniform(0.3, 4, rng)
    density, width = sample_log_uniform(0.4, 5, rng), rng.choice([0.5, 0.5, 0.5, 1])
    # Dense short strands, sparser long ones, and stray ones.
    for relative_count, relative_length in (
        (1, 0.5),
        (0.5, 0.8),
        (sample_log_uniform(0.004, 0.1, rng), 1.4),
    ):
        count = min(2500, int(density * relative_count * len(rows)) + 1)
        root = rng.integers(len(rows), size=count)
        angles = (
            normals[root]
            + flow[root]
            + tufts[root, 0]
            + rng.normal(0, spread * relative_length, count)
        )
        lengths = length * relative_length * np.exp(tufts[root, 1] + rng.normal(0, 0.3, count))
        starts = columns[root] + 1j * rows[root] + rng.normal(0, 1, (count, 2)) @ [1, 1j]
        starts -= np.exp(1j * angles) * lengths * rng.uniform(0.1, 0.8, count)
        bends = curl * (
            tufts[root, :1] + rng.normal(0, 0.3, (count, 1)) + rng.normal(0, 0.4, (count, 8))
        )
        strands = draw_lines(
            shape, [(trace_curves(starts, angles, 1.3 * lengths, bends, 8), width)]
        )
        strands *= rng.uniform(0.55, 1)
        combined = body + strands * (1 - body)
        # Each layer has its own brightness, which also gives the interior a streaked texture.
        gain = 1 + float(rng.normal(0.05, 0.2)) * strands / (combined + 1e-3)
        foreground, body = multiply_channels(foreground, gain), combined
    return foreground.clip(0, 255), body


def add_thin_parts(
    foreground: np.ndarray, alpha: np.ndarray, rng: Rng
) -> tuple[np.ndarray, np.ndarray]:
    """Attach cables, jointed arms, legs, wheels and railings to the subject."""
    shape, size = alpha.shape, min(alpha.shape)
    anchors = np.argwhere(abs(blur_image(alpha, 4)[::4, ::4] - 0.75) < 0.15) @ [4j, 4]
    if not len(anchors):
        return foreground, alpha
    groups = []
    for anchor in rng.choice(anchors, rng.integers(1, 4)):
        angle = np.angle(anchor - anchors.mean()) + rng.normal(0, 0.4)
        length, width = size * rng.uniform(0.12, 0.45), sample_log_uniform(0.8, 11, rng)
        direction = np.exp(1j * angle)
        match rng.choice(["cable", "arm", "legs", "wheel", "railing"]):
            case "cable":
                bends = rng.normal(0, 2) + rng.normal(0, 3) * np.sin(
                    np.arange(30) / 4 + rng.uniform(0, 7)
                )
                groups.append(
                    (
                        trace_curves(
                            np.array([anchor]),
                            np.array([angle]),
                            np.array([1.5 * length]),
                            bends,
                            30,
                        ),
                        width,
                    )
                )
            case "arm":
                joints = anchor + length / 2 * np.cumsum(
                    [0, *np.exp(1j * (angle + rng.normal(0, 0.7, 2)))]
                )
                groups.append((joints[None], width))
                groups.append(
                    (
                        joints[-1] + np.array([[0, 1j * direction * rng.uniform(1, 30)]]),
                        rng.uniform(width, 35),
                    )
                )
            case "legs":
                starts = rng.choice(anchors[abs(anchors - anchor) < size / 4], 4)
                ends = starts + length * np.exp(1j * (angle + rng.normal(0, 0.15, 4)))
                groups.append((np.column_stack([starts, ends]), width))
            case "wheel":
                hub, radius = anchor + 0.45 * length * direction, 0.5 * length
                groups.append(
                    ((hub + radius * np.exp(2j * np.pi * np.linspace(0, 1, 60)))[None], width + 2)
                )
                spoke_count = rng.choice([1, 5, 12, 24])
                rim = hub + radius * direction * -np.exp(
                    2j * np.pi * np.arange(spoke_count) / spoke_count
                )
                groups.append((np.column_stack([np.full(spoke_count, hub), rim]), width / 4))
            case "railing":
                starts = anchor + 1j * direction * length * np.linspace(
                    -0.5, 0.5, rng.integers(2, 9)
                )
                bars = np.column_stack([starts, starts + 0.8 * length * direction])
                groups += [(bars, width / 2), (bars[[0, -1]].T, width)]
    parts = draw_lines(shape, groups)
    colours = fill_colour(shape, sample_colour(rng)) if rng.random() < 0.7 else foreground
    highlight = 1 + float(rng.normal(0, 0.5)) * (parts - np.roll(parts, (2, 1), (0, 1)) / 2 - 0.5)
    colours = multiply_channels(colours, highlight + 0.15 * generate_noise(shape, 40, rng)).clip(
        0, 255
    )
    combined = alpha + parts * (1 - alpha)
    nearby = blur_image(parts, 2) * (1 - alpha)
    return composite_over(
        colours,
        nearby / (nearby + blur_image(alpha, 2) * (1 - parts * (1 - alpha)) + 1e-4),
        foreground,
    ), combined
