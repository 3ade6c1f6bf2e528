"""Spare a kernel the counting of references to its arguments.

Numba counts them, with a locked instruction, for each array of each call from one kernel to another. Where kernels hand
a tuple of many arrays on for each small structure, that takes a third of their time.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.extending import intrinsic

Value = TypeVar("Value")


def _without_owners(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    if isinstance(numba_type, types.Array):
        array = context.make_array(numba_type)(context, builder, value)
        array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
        return array._getvalue()
    if isinstance(numba_type, types.BaseTuple):
        for place, member_type in enumerate(cast(Any, numba_type).types):
            member = _without_owners(context, builder, member_type, builder.extract_value(value, place))
            value = builder.insert_value(value, member, place)
    return value


def _borrowed(_: Any, value: Any) -> Any:
    return value(value), lambda context, builder, _, arguments: _without_owners(context, builder, value, arguments[0])


# Give it only a kernel's own arguments, which its caller keeps alive: arrays, numbers and tuples of those. What it
# returns, and any view of that, must not outlive the call.
borrowed = cast(Callable[[Value], Value], intrinsic(_borrowed))
