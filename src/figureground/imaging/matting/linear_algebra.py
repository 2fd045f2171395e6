"""Operations on 3-vectors and 3 x 3 matrices, stored as tuples so that they stay in registers."""

from figureground.runtime.compilation import kernel

type Vector3 = tuple[float, float, float]
#: The entries in the order rr, gg, bb, rg, rb, gb.
type SymmetricMatrix3 = tuple[float, float, float, float, float, float]


@kernel
def compute_dot(a: Vector3, b: Vector3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def multiply_matrix(matrix: SymmetricMatrix3, vector: Vector3) -> Vector3:
    return (
        compute_dot((matrix[0], matrix[3], matrix[4]), vector),
        compute_dot((matrix[3], matrix[1], matrix[5]), vector),
        compute_dot((matrix[4], matrix[5], matrix[2]), vector),
    )


@kernel
def invert_matrix(matrix: SymmetricMatrix3, ridge: float) -> SymmetricMatrix3:
    """Return the inverse of ``matrix`` + ``ridge`` * I."""
    rr, gg, bb, rg, rb, gb = (
        matrix[0] + ridge,
        matrix[1] + ridge,
        matrix[2] + ridge,
        matrix[3],
        matrix[4],
        matrix[5],
    )
    cofactors = gg * bb - gb * gb, rb * gb - rg * bb, rg * gb - rb * gg
    scale = 1 / compute_dot((rr, rg, rb), cofactors)
    return (
        cofactors[0] * scale, (rr * bb - rb * rb) * scale, (rr * gg - rg * rg) * scale,
        cofactors[1] * scale, cofactors[2] * scale, (rg * rb - rr * gb) * scale,
    )  # fmt: skip
