"""A Numba type that holds one number for each of `BATCH` recipients, in vector registers.

A recipient's place in a vector is its lane.

The painter's loops look rows up by index, which LLVM does not vectorise by itself. With this type
every operation is a vector instruction by construction, on any processor. The precision is that
of the array that a value was loaded from; a plain number in an expression is converted to it.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from finedeme.data.arrays import Array

BATCH = 16
_INT32 = ir.IntType(32)
_FLUSH_TO_ZERO = 0x8040
_X86 = platform.machine().lower() in ("x86_64", "amd64")

# An intrinsic's first parameter is Numba's typing context, which callers do not pass.
intrinsic: Callable[[Any], Any] = extending.intrinsic


def batch_rows(count: int, dtype: Any) -> Array:
    """Zeros, count x BATCH, aligned as `vectors` needs."""
    width = BATCH * np.dtype(dtype).itemsize
    raw = np.zeros((count + 1) * width, np.uint8)
    start = -raw.ctypes.data % width
    return raw[start : start + count * width].view(dtype).reshape(count, BATCH)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, BATCH))


def _widen(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """The value itself if it is a vector, or else a copy of it in every lane."""
    if isinstance(kind, Vector):
        return value
    return _repeat(builder, context.cast(builder, value, kind, vector.dtype))


def _repeat(builder: Any, value: Any) -> Any:
    one = builder.insert_element(
        ir.Constant(ir.VectorType(value.type, BATCH), None), value, _INT32(0)
    )
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT32, BATCH), None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    vector = _first_vector(*signature.args)
    pairs = zip(values, signature.args, strict=True)
    return [_widen(context, builder, value, kind, vector) for value, kind in pairs]


def _choices(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The last two arguments, as vectors like the result."""
    pairs = zip(values[-2:], signature.args[-2:], strict=True)
    return [_widen(context, builder, value, kind, signature.return_type) for value, kind in pairs]


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _define(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda left, right: _first_vector(left, right))

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, types.Number, Vector)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=("contract",))


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _selector(comparison: str) -> Any:
    def select(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            a, b, yes, no = _operands(context, builder, signature, values)
            return builder.select(builder.fcmp_ordered(comparison, a, b), yes, no)

        return _first_vector(left, right, then, otherwise)(left, right, then, otherwise), lower

    return intrinsic(select)


if_equal = _selector("==")
"""`if_equal(a, b, then, otherwise)`, lane by lane."""
if_less = _selector("<")


@intrinsic
def if_set(_: Any, rows: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """Choose by each lane's bit, in the precision of the pointer `rows`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.trunc(values[1], ir.IntType(BATCH))
        chosen = builder.bitcast(mask, ir.VectorType(ir.IntType(1), BATCH))
        return builder.select(chosen, *_choices(context, builder, signature, values))

    return rows.dtype(rows, types.uint64, then, otherwise), lower


@intrinsic
def if_bit(_: Any, rows: Any, words: Any, row: Any, bit: Any, then: Any, otherwise: Any) -> Any:
    """Choose by one bit of each lane's word, in a row of uint32 from `batch_rows`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(_INT32, BATCH)
        loaded = builder.load(
            builder.gep(builder.bitcast(values[1], kind.as_pointer()), [values[2]])
        )
        mask = _repeat(builder, builder.shl(_INT32(1), builder.trunc(values[3], _INT32)))
        chosen = builder.icmp_unsigned("!=", builder.and_(loaded, mask), kind([0] * BATCH))
        return builder.select(chosen, *_choices(context, builder, signature, values))

    return rows.dtype(rows, words, types.intp, types.intp, then, otherwise), lower


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """Start to bring an address into the cache. It need not be a valid one."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_INT32] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(values[0], cgutils.voidptr_t)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])
        return context.get_dummy_value()

    return types.none(pointer), lower


@intrinsic
def any_at_least(_: Any, vector: Any, bound: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.fcmp_ordered(">=", *_operands(context, builder, signature, values))
        bits = ir.IntType(BATCH)
        return builder.icmp_unsigned("!=", builder.bitcast(flags, bits), bits(0))

    return types.boolean(vector, bound), lower


@intrinsic
def filled(_: Any, rows: Any, number: Any) -> Any:
    """The number in every lane, in the precision of the pointer `rows`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widen(context, builder, values[1], number, rows.dtype)

    return rows.dtype(rows, number), lower


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    first = builder.bitcast(data, context.get_value_type(signature.return_type))
    return builder.gep(first, [values[1]])


@intrinsic
def vectors(_: Any, array: Any, row: Any) -> Any:
    """A pointer to the rows of a `batch_rows` array, from `row` on."""
    return types.CPointer(Vector(array.dtype))(array, types.intp), _address


@intrinsic
def numbers(_: Any, array: Any, start: Any) -> Any:
    """A pointer to the flat contents of a contiguous array, from `start` on."""
    return types.CPointer(array.dtype)(array, types.intp), _address


@intrinsic
def load_bytes(_: Any, rows: Any, array: Any, row: Any) -> Any:
    """A row of an int8 array that is BATCH wide, in the precision of the pointer `rows`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[1]).data
        first = builder.bitcast(data, ir.VectorType(ir.IntType(8), BATCH).as_pointer())
        loaded = builder.load(builder.gep(first, [values[2]]), align=1)
        return builder.sitofp(loaded, context.get_value_type(rows.dtype))

    return rows.dtype(rows, array, types.intp), lower


def _float_mode(builder: Any, instruction: str, slot: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{instruction}")
    builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])


@intrinsic
def flush_denormals(_: Any) -> Any:
    """Treat denormal numbers, which many x86 processors are very slow with, as zero.

    Returns the thread's former mode, for `restore_mode`.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not _X86:
            return _INT32(0)
        slot = cgutils.alloca_once(builder, _INT32)
        _float_mode(builder, "stmxcsr", slot)
        former = builder.load(slot)
        builder.store(builder.or_(former, _INT32(_FLUSH_TO_ZERO)), slot)
        _float_mode(builder, "ldmxcsr", slot)
        return former

    return types.int32(), lower


@intrinsic
def restore_mode(_: Any, mode: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if _X86:
            _float_mode(builder, "ldmxcsr", cgutils.alloca_once_value(builder, values[0]))
        return context.get_dummy_value()

    return types.none(types.int32), lower
