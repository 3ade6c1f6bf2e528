"""Arithmetic on whole rows of 32 single-precision numbers, for kernels.

The compiler leaves a loop that short mostly unvectorised, which makes it several times as slow. Each function here
takes C-ordered matrices, each followed by a row's number, which is not checked.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROW_LENGTH = 32
_ROW = ir.VectorType(ir.FloatType(), ROW_LENGTH)
_MATRIX = types.Array(types.float32, 2, "C")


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


def _adagrad_row(
    typing_context: Any, weights: Any, row: Any, squares: Any, same_row: Any, gradients: Any, place: Any, rate: Any
) -> Any:
    """`squares += gradients ** 2`, then `weights += rate * gradients / sqrt(squares)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> None:
        addresses = _addresses(context, builder, arguments[:-1])
        weight, square, gradient = (builder.load(address, align=4) for address in addresses)
        square = builder.fadd(square, builder.fmul(gradient, gradient))
        root = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_ROW, [_ROW]), f"llvm.sqrt.v{ROW_LENGTH}f32"
        )
        in_first_lane = builder.insert_element(ir.Constant(_ROW, None), arguments[-1], ir.IntType(32)(0))
        each_lane = ir.Constant(ir.VectorType(ir.IntType(32), ROW_LENGTH), None)
        rates = builder.shuffle_vector(in_first_lane, in_first_lane, each_lane)
        step = builder.fdiv(builder.fmul(rates, gradient), builder.call(root, [square]))
        builder.store(builder.fadd(weight, step), addresses[0], align=4)
        builder.store(square, addresses[1], align=4)

    return types.void(*(_MATRIX, types.intp) * 3, types.float32), generate


adagrad_row: Any = intrinsic(_adagrad_row)
