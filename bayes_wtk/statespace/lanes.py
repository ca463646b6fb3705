"""Arithmetic on eight floats at once, and the small matrix product built from it.

The recursion multiplies matrices of about ten rows, where a BLAS call or an automatically
vectorised loop spends longer starting than working. Padding each row with zeros to a multiple of
`LANES` makes the products plain vector instructions, which LLVM fits to any processor.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

kernel = numba.njit(cache=True, fastmath={"contract", "reassoc", "nsz"}, **_OPTIONS)
# For the pieces of kernels. These keep their order of operations, which some of them rely on.
inlined = numba.njit(forceinline=True, fastmath={"contract"}, no_cpython_wrapper=True, **_OPTIONS)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="bayes_wtk.lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix_type = signature.args[0]
    matrix = context.make_array(matrix_type)(context, builder, args[0])
    first = cgutils.get_item_pointer(context, builder, matrix_type, matrix, args[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return matrix[row, column:column + LANES] of a C-contiguous matrix."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return (_lanes(matrix, types.intp, types.intp), build) if matrix.layout == "C" else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Set matrix[row, column:column + LANES] of a C-contiguous matrix."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    signature = types.none(matrix, types.intp, types.intp, _lanes)
    return (signature, build) if matrix.layout == "C" else None


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    index = ir.IntType(32)
    first = builder.insert_element(_VECTOR(None), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, where each is lanes or a float."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c = (_broadcast(builder, value) for value in args)
        flags = ("contract", "nsz")
        return builder.fadd(builder.fmul(a, b, flags=flags), c, flags=flags)

    return _lanes(a, b, c), build


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Return the sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = [builder.extract_element(args[0], ir.IntType(32)(i)) for i in range(LANES)]
        while len(terms) > 1:
            half = len(terms) // 2
            terms = [builder.fadd(terms[i], terms[i + half]) for i in range(half)]
        return terms[0]

    return types.float64(_lanes), build


@numba.extending.register_jitable
def padded(size: Any) -> Any:
    """Round `size` up to a multiple of `LANES`."""
    return -(-size // LANES) * LANES


@inlined
def multiply(out: np.ndarray, keep: float, sign: float, a: np.ndarray, b: np.ndarray) -> None:
    """Set out = keep · out + sign · a b, where `keep` is 0 or 1; `a` may have spare columns."""
    last = out.shape[0] - 1
    # Four rows share each load of b. Past the last row, the same sums are made twice.
    for i0 in range(0, last + 1, 4):
        i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
        for j in range(0, out.shape[1], LANES):
            s0 = s1 = s2 = s3 = o0 = o1 = o2 = o3 = fma(0.0, 0.0, 0.0)
            for inner in range(b.shape[0]):
                row = load(b, inner, j)
                s0, s1 = fma(a[i0, inner], row, s0), fma(a[i1, inner], row, s1)
                s2, s3 = fma(a[i2, inner], row, s2), fma(a[i3, inner], row, s3)
            if keep:
                o0, o1 = load(out, i0, j), load(out, i1, j)
                o2, o3 = load(out, i2, j), load(out, i3, j)
            store(out, i0, j, fma(sign, s0, o0))
            store(out, i1, j, fma(sign, s1, o1))
            store(out, i2, j, fma(sign, s2, o2))
            store(out, i3, j, fma(sign, s3, o3))
