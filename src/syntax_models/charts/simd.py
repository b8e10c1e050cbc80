"""Small dense kernels; the products take four doubles at a time.

A block of rules is about ten states wide. That is too short for LLVM's loop vectoriser and too
small for a BLAS call, so the vector operations are spelt out. LLVM lowers them for any CPU.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from syntax_models.charts.jit import inlined, inner_loop

# An intrinsic is called without its first argument, which a type checker cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic

LANES = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def padded(size: int) -> int:
    """The least multiple of LANES that holds `size`."""
    return -(-size // LANES) * LANES


class _Lanes(types.Type):
    """Numba's name for one vector register."""


_lanes = _Lanes("lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix_type = signature.args[0]
    matrix = context.make_array(matrix_type)(context, builder, args[0])
    return cgutils.get_item_pointer(context, builder, matrix_type, matrix, list(args[1:3]))


@intrinsic
def _load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _lanes(matrix, types.intp, types.intp), build


@intrinsic
def _store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[3], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.void(matrix, types.intp, types.intp, _lanes), build


@intrinsic
def _repeat(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args))
        vector = ir.Constant(_VECTOR, ir.Undefined)
        for lane in range(LANES):
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        return vector

    return _lanes(matrix, types.intp, types.intp), build


@intrinsic
def _add_product(typing: Any, total: Any, first: Any, second: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[1], args[2], flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), build


@inner_loop
def add_matmul(
    out: Float[np.ndarray, "rows lanes"],
    first: Float[np.ndarray, "rows inner"],
    second: Float[np.ndarray, "inner lanes"],
    inner: int,
) -> None:
    """out += first[:, :inner] @ second[:inner], four rows at a time to hide the add's latency."""
    rows, columns = out.shape
    whole = rows - rows % 4
    for column in range(0, columns, LANES):
        for row in range(0, whole, 4):
            sum0, sum1 = _load(out, row, column), _load(out, row + 1, column)
            sum2, sum3 = _load(out, row + 2, column), _load(out, row + 3, column)
            for k in range(inner):
                factor = _load(second, k, column)
                sum0 = _add_product(sum0, _repeat(first, row, k), factor)
                sum1 = _add_product(sum1, _repeat(first, row + 1, k), factor)
                sum2 = _add_product(sum2, _repeat(first, row + 2, k), factor)
                sum3 = _add_product(sum3, _repeat(first, row + 3, k), factor)
            _store(out, row, column, sum0)
            _store(out, row + 1, column, sum1)
            _store(out, row + 2, column, sum2)
            _store(out, row + 3, column, sum3)
        for row in range(whole, rows):
            total = _load(out, row, column)
            for k in range(inner):
                total = _add_product(total, _repeat(first, row, k), _load(second, k, column))
            _store(out, row, column, total)


@inlined
def add_rowwise_product(
    out: Float[np.ndarray, "spans lanes"],
    out_row: int,
    first: Float[np.ndarray, "spans lanes"],
    first_row: int,
    second: Float[np.ndarray, "spans lanes"],
    second_row: int,
    rows: int,
) -> None:
    """out += first * second, over `rows` rows of each contiguous matrix from its given row."""
    for offset in range(0, rows * out.shape[1], LANES):
        total = _load(out, out_row, offset)
        total = _add_product(
            total, _load(first, first_row, offset), _load(second, second_row, offset)
        )
        _store(out, out_row, offset, total)


@inlined
def zero(matrix: Float[np.ndarray, "rows lanes"], rows: int) -> None:
    """matrix[:rows] = 0, for a contiguous matrix."""
    for offset in range(rows * matrix.shape[1]):
        matrix[0, offset] = 0.0


@inner_loop
def scale_rows(matrix: Float[np.ndarray, "rows lanes"], low: int, high: int, factor: float) -> None:
    """matrix[low:high] *= factor, for a contiguous matrix. Zeros stay, even if it overflowed."""
    for offset in range(low * matrix.shape[1], high * matrix.shape[1]):
        if matrix[0, offset]:
            matrix[0, offset] *= factor
