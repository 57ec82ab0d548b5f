"""Looking at all of a recipient's slots at once, which LLVM does not do by itself.

Each function takes pointers to SLOTS numbers of 32 bits.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from finedeme.painting.linked.vectors import intrinsic

SLOTS = 48
_INT32, _WIDTH = ir.IntType(32), 16
_VECTOR = ir.VectorType(_INT32, _WIDTH)


def _parts(builder: Any, pointer: Any, start: int = 0) -> list[Any]:
    first = builder.bitcast(builder.gep(pointer, [_INT32(start)]), _VECTOR.as_pointer())
    return [builder.load(builder.gep(first, [_INT32(n)]), align=4) for n in range(SLOTS // _WIDTH)]


def _spread(builder: Any, number: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), builder.trunc(number, _INT32), _INT32(0))
    return builder.shuffle_vector(one, one, _VECTOR(None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{_WIDTH}i32")
    return builder.call(function, values)


def _reduce(builder: Any, how: str, parts: list[Any]) -> Any:
    while parts[1:]:
        parts.append(_call(builder, how, _VECTOR, parts.pop(), parts.pop()))
    return _call(builder, f"vector.reduce.{how}", _INT32, parts[0])


@intrinsic
def largest(_: Any, values: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, "smax", _parts(builder, arguments[0]))

    return types.int32(values), lower


@intrinsic
def count_from(_: Any, values: Any, least: Any) -> Any:
    """How many are at least so large."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bound, count = _spread(builder, arguments[1]), _INT32(0)
        for part in _parts(builder, arguments[0]):
            bits = builder.bitcast(builder.icmp_signed(">=", part, bound), ir.IntType(_WIDTH))
            count = builder.add(count, builder.ctpop(builder.zext(bits, _INT32)))
        return count

    return types.int32(values, types.int64), lower


@intrinsic
def least_of(_: Any, values: Any, label: Any) -> Any:
    """The least value with this label, or the largest int32. The labels follow the values."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted, none = _spread(builder, arguments[1]), _VECTOR([2**31 - 1] * _WIDTH)
        pairs = zip(
            _parts(builder, arguments[0]), _parts(builder, arguments[0], SLOTS), strict=True
        )
        parts = [builder.select(builder.icmp_signed("==", b, wanted), a, none) for a, b in pairs]
        return _reduce(builder, "smin", parts)

    return types.int32(values, types.int64), lower
