"""A type for kernels: `N_LANES` single-precision numbers that the processor works on at once.

For a row as short as a small network's, a loop that the compiler vectorises spends most of its time on getting started.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

N_LANES = 32
Lanes = Any
_VECTOR = ir.VectorType(ir.FloatType(), N_LANES)
_LANE_NUMBERS = ir.VectorType(ir.IntType(32), N_LANES)
_ALIGNMENT_BYTES = 4  # Rows may start anywhere.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType()


def _is_matrix(matrix: Any) -> bool:
    return matrix == types.float32[:, ::1]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, arguments[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Read the lanes that start at this row and column of a contiguous matrix. No bound is checked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=_ALIGNMENT_BYTES)

    return (_LANES(matrix, types.intp, types.intp), build) if _is_matrix(matrix) else None


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write `lanes` where `load` would read them."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=_ALIGNMENT_BYTES)

    return (types.void(matrix, types.intp, types.intp, _LANES), build) if _is_matrix(matrix) else None


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """Put one number in every lane."""

    def build(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        in_first_lane = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(in_first_lane, in_first_lane, _LANE_NUMBERS(None))

    return _LANES(types.float32), build


@_intrinsic
def multiply_add(_: Any, first: Any, second: Any, third: Any) -> Any:
    """Return `first * second + third`, rounded once where the processor can do so."""

    def build(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        declared = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.fmuladd.v{N_LANES}f32")
        return builder.call(function, arguments)

    return _LANES(_LANES, _LANES, _LANES), build


@_intrinsic
def where_above(_: Any, lanes: Any, bound: Any, if_above: Any, otherwise: Any) -> Any:
    """Return `np.where(lanes > bound, if_above, otherwise)`."""

    def build(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), build


@_intrinsic
def sum_by_halves(_: Any, lanes: Any) -> Any:
    """Add the lanes up in an order that is the same on every processor."""

    def build(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        sums, half = arguments[0], N_LANES
        while half := half // 2:
            partners = _LANE_NUMBERS([lane ^ half for lane in range(N_LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_LANES), build


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @_intrinsic
    def by_lane(_: Any, first: Any, second: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments)

    def choose(first, second):  # type: ignore[no-untyped-def]  # Numba compares its signature with the lambda's.
        return (lambda first, second: by_lane(first, second)) if first == second == _LANES else None

    overload(operation)(choose)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
