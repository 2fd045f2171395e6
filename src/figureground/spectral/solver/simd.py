"""A numba SIMD type, ``Lanes``, that holds consecutive columns of one row in vector registers.

LLVM does not keep a loop's array of accumulators in registers, but it splits an explicit vector
to fit the target's registers. Complex values are interleaved.
"""

import operator
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

#: A compile-time column count, encoded as the length of a tuple. The values are unused.
type Span = tuple[int, ...]

_FMA_FLAGS = ("contract",)


@cache
def choose_span(width: int, itemsize: int, live_count: int) -> Span:
    """Return the largest span that divides ``width`` and fits ``live_count`` times in registers."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    register_bytes = 2048 if "+avx512f" in features else 512  # AVX2 and NEON both have 512
    row_bytes = width * itemsize
    sizes = (size for size in (row_bytes, 192, 128, 96, 64, 32) if row_bytes % size == 0)
    return (0,) * (next(size for size in sizes if live_count * size <= register_bytes) // itemsize)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, scalar_type: Any, lane_count: int) -> None:
        is_complex = isinstance(scalar_type, types.Complex)
        self.real_type = scalar_type.underlying_float if is_complex else scalar_type
        size, max_length = lane_count * (2 if is_complex else 1), 512 // self.real_type.bitwidth
        #: Split into several vectors, because LLVM scalarises a length that is not a power of two.
        self.lengths = [min(max_length, size - start) for start in range(0, size, max_length)]
        super().__init__(f"Lanes({scalar_type}, {lane_count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element_type = manager.lookup(lanes.real_type).get_value_type()
        vector_types = [ir.VectorType(element_type, length) for length in lanes.lengths]
        super().__init__(manager, lanes, ir.LiteralStructType(vector_types))


def _emit_pointers(
    context: Any, builder: Any, signature: Any, arguments: Any, lanes: Lanes
) -> Iterator[Any]:
    """Yield a pointer to each vector of ``lanes``, for the arguments (block, row, column)."""
    block = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], block, index)
    for vector_type in context.get_value_type(lanes).elements:
        yield builder.bitcast(pointer, vector_type.as_pointer())
        pointer = cgutils.pointer_add(builder, pointer, 64)


def _pack_vectors(builder: Any, vectors: Iterable[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, list(vectors))


def _shuffle_vector(builder: Any, vector: Any, indices: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)
    return builder.shuffle_vector(vector, vector, mask)


@intrinsic
def load_lanes(typing_context: Any, block: Any, row: Any, column: Any, span: Any) -> Any:
    """Load ``block[row, column : column + len(span)]``."""
    lanes = Lanes(block.dtype, len(span))

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _emit_pointers(context, builder, signature, arguments, lanes)
        return _pack_vectors(builder, (builder.load(pointer, align=4) for pointer in pointers))

    return lanes(block, row, column, span), emit_code


@intrinsic
def store_lanes(typing_context: Any, block: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Store ``lanes`` in ``block[row]``, starting at ``column``."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = _emit_pointers(context, builder, signature, arguments, lanes)
        for index, pointer in enumerate(pointers):
            builder.store(builder.extract_value(arguments[3], index), pointer, align=4)

    return types.none(block, row, column, lanes), emit_code


@intrinsic
def prefetch_lanes(typing_context: Any, block: Any, row: Any, column: Any, span: Any) -> Any:
    """Prefetch the cache lines that ``load_lanes`` would read."""
    lanes = Lanes(block.dtype, len(span))

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for pointer in _emit_pointers(context, builder, signature, arguments, lanes):
            address = builder.bitcast(pointer, cgutils.voidptr_t)
            builder.call(prefetch, [address, int32(0), int32(3), int32(1)])  # read, keep, data

    return types.none(block, row, column, span), emit_code


@intrinsic
def make_zero_lanes(typing_context: Any, block: Any, span: Any) -> Any:
    """Return ``len(span)`` zeros of the dtype of ``block``."""
    lanes = Lanes(block.dtype, len(span))
    return lanes(block, span), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def scale_lanes(typing_context: Any, factor: Any, lanes: Any) -> Any:
    """Multiply every lane by a real or complex scalar."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def multiply_by_real(scalar: Any, scalar_type: Any, vector: Any) -> Any:
            scalar = context.cast(builder, scalar, scalar_type, lanes.real_type)
            inserted = builder.insert_element(vector, scalar, ir.IntType(32)(0))
            broadcast = _shuffle_vector(builder, inserted, [0] * vector.type.count)
            return builder.fmul(broadcast, vector, flags=_FMA_FLAGS)

        def multiply_by_factor(vector: Any) -> Any:
            if not isinstance(factor, types.Complex):
                return multiply_by_real(arguments[0], factor, vector)
            value = context.make_complex(builder, factor, arguments[0])
            real_type = factor.underlying_float
            swapped = _shuffle_vector(builder, vector, [i ^ 1 for i in range(vector.type.count)])
            signs = ir.Constant(vector.type, [-1.0, 1.0] * (vector.type.count // 2))
            imaginary_term = multiply_by_real(value.imag, real_type, builder.fmul(swapped, signs))
            real_term = multiply_by_real(value.real, real_type, vector)
            return builder.fadd(real_term, imaginary_term, flags=_FMA_FLAGS)

        vectors = cgutils.unpack_tuple(builder, arguments[1])
        return _pack_vectors(builder, map(multiply_by_factor, vectors))

    return lanes(factor, lanes), emit_code


def _register_operator(operation: Any, instruction: str) -> None:
    """Implement a binary operator on ``Lanes`` with an elementwise LLVM instruction."""

    @type_callable(operation)
    def make_typer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) and left == right else None

    @lower_builtin(operation, Lanes, Lanes)
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit = getattr(builder, instruction)
        pairs = zip(*(cgutils.unpack_tuple(builder, lanes) for lanes in arguments), strict=True)
        return _pack_vectors(builder, (emit(*pair, flags=_FMA_FLAGS) for pair in pairs))


_register_operator(operator.add, "fadd")
_register_operator(operator.iadd, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")  # multiplies real and imaginary parts separately
