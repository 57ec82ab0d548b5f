"""Looking at a recipient's slots in vectors, which LLVM does not do by itself.

Each function takes a pointer to `count` numbers of 32 bits, a multiple of STEP.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from finedeme.painting.linked.vectors import intrinsic

STEP = 16
_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(_INT32, STEP)
_LARGEST = 2**31 - 1


def _load(builder: Any, pointer: Any, start: Any) -> Any:
    return builder.load(
        builder.bitcast(builder.gep(pointer, [start]), _VECTOR.as_pointer()), align=4
    )


def _spread(builder: Any, number: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), builder.trunc(number, _INT32), _INT32(0))
    return builder.shuffle_vector(one, one, _VECTOR(None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{STEP}i32")
    return builder.call(function, values)


def _reduce(builder: Any, how: str, part: Callable[[Any], Any], count: Any) -> Any:
    """The "smax", "smin" or "add" of the vectors that `part` gives for each start."""
    step = count.type(STEP)
    so_far = cgutils.alloca_once_value(builder, part(count.type(0)))
    with cgutils.for_range_slice(builder, step, count, step) as (start, _):
        both = builder.load(so_far), part(start)
        joined = builder.add(*both) if how == "add" else _call(builder, how, _VECTOR, *both)
        builder.store(joined, so_far)
    return _call(builder, f"vector.reduce.{how}", _INT32, builder.load(so_far))


@intrinsic
def largest(_: Any, values: Any, count: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return _reduce(builder, "smax", lambda start: _load(builder, given[0], start), given[1])

    return types.int32(values, types.intp), lower


@intrinsic
def count_from(_: Any, values: Any, count: Any, least: Any) -> Any:
    """How many are at least so large."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        def part(start: Any) -> Any:
            both = _load(builder, given[0], start), _spread(builder, given[2])
            return builder.zext(builder.icmp_signed(">=", *both), _VECTOR)

        return _reduce(builder, "add", part, given[1])

    return types.int32(values, types.intp, types.int64), lower


@intrinsic
def least_of(_: Any, values: Any, count: Any, labels: Any, label: Any) -> Any:
    """The least value with this label, or else the largest int32."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        def part(start: Any) -> Any:
            both = _load(builder, given[2], start), _spread(builder, given[3])
            own = _load(builder, given[0], start)
            return builder.select(builder.icmp_signed("==", *both), own, _VECTOR([_LARGEST] * STEP))

        return _reduce(builder, "smin", part, given[1])

    return types.int32(values, types.intp, labels, types.int64), lower
