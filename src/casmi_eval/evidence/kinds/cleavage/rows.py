"""Arithmetic on whole rows of 32 single-precision numbers, for kernels.

The compiler leaves a loop that short mostly unvectorised, which makes it several times as slow. Each function on
rows takes C-ordered matrices, each followed by a row's number, which is not checked.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

ROW_LENGTH = 32
_ROW = ir.VectorType(ir.FloatType(), ROW_LENGTH)
_MATRIX = types.Array(types.float32, 2, "C")
_LANE = ir.IntType(32)


def _lanes(numbers: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(_LANE, len(numbers)), list(numbers))


def _addresses(context: Any, builder: Any, arguments: Sequence[Any]) -> list[Any]:
    addresses = []
    for matrix, row in zip(arguments[::2], arguments[1::2], strict=True):
        first_row = builder.bitcast(context.make_array(_MATRIX)(context, builder, matrix).data, _ROW.as_pointer())
        addresses.append(builder.gep(first_row, [row]))
    return addresses


def _in_place(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def define(typing_context: Any, target: Any, row: Any, source: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> None:
            own, theirs = _addresses(context, builder, arguments)
            builder.store(operation(builder, builder.load(own, align=4), builder.load(theirs, align=4)), own, align=4)

        return types.void(_MATRIX, types.intp, _MATRIX, types.intp), generate

    return intrinsic(define)


add_row = _in_place(lambda builder, own, theirs: builder.fadd(own, theirs))
multiply_row = _in_place(lambda builder, own, theirs: builder.fmul(own, theirs))


def _add_scaled_row(typing_context: Any, target: Any, row: Any, source: Any, other: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> None:
        own, theirs = _addresses(context, builder, arguments[:-1])
        in_first_lane = builder.insert_element(ir.Constant(_ROW, None), arguments[-1], _LANE(0))
        factors = builder.shuffle_vector(in_first_lane, in_first_lane, _lanes([0] * ROW_LENGTH))
        added = builder.fmul(factors, builder.load(theirs, align=4))
        builder.store(builder.fadd(builder.load(own, align=4), added), own, align=4)

    return types.void(_MATRIX, types.intp, _MATRIX, types.intp, types.float32), generate


def _squares_of_row(typing_context: Any, matrix: Any, row: Any) -> Any:
    """Their sum, by halves, so that it is the same on every processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
        values = builder.load(*_addresses(context, builder, arguments), align=4)
        sums, half = builder.fmul(values, values), ROW_LENGTH // 2
        while half:
            low, high = (builder.shuffle_vector(sums, sums, _lanes(range(start, start + half))) for start in (0, half))
            sums, half = builder.fadd(low, high), half // 2
        return builder.extract_element(sums, _LANE(0))

    return types.float32(_MATRIX, types.intp), generate


add_scaled_row: Any = intrinsic(_add_scaled_row)
squares_of_row: Any = intrinsic(_squares_of_row)


@kernel
def exponentiate(values: Array) -> None:
    for place in range(len(values)):
        value = values[place]
        value = value if value < np.float32(40) else np.float32(40)
        value = value if value > np.float32(-40) else np.float32(-40)
        value = np.float32(1) + value * np.float32(1 / 256)
        for _ in range(8):  # Near enough to the exponential.
            value *= value
        values[place] = value
