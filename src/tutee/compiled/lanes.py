"""A vector of float32 values for kernels: one value per agent, `LANES` agents at a time.

Kernels write ``load(weights, (cohort, node, source)) * x`` as they would for one agent, and LLVM
maps each operation to whatever registers the CPU has. Every operation is exactly rounded and the
order of sums is fixed, so the width of those registers never changes a result. A number used
beside a vector stands for itself in every lane. A *mask* is an integer with one bit per lane.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import lower_builtin
from numba.extending import register_model, type_callable
from numpy.typing import NDArray

from tutee.compiled.jit import CACHE_LINE, helper, primitive

LANES = 64
"""As many as a mask has bits."""
Lanes: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")


def cohorts_of(agents: int) -> int:
    """Returns how many vectors it takes to hold one value for each agent."""
    return -(-agents // LANES)


@helper
def first_lanes(count: int) -> int:
    """Returns the mask of the first `count` lanes; none below 1, and all above `LANES`."""
    return 0 if count <= 0 else ~(-2 << min(count, LANES) - 1)


def aligned(*shape: int) -> Floats:
    """Returns an uninitialised array that starts on a cache line, where vectors load faster."""
    room: Any = np.empty(math.prod(shape) * 4 + CACHE_LINE, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(room)) % CACHE_LINE
    return np.ndarray(shape, np.float32, room, start)


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WORDS(None))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function of LLVM vectors into Numba's form of a code generator."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = zip(args, signature.args, strict=True)
        return emit(builder, *(_vector(context, builder, *each) for each in typed))

    return generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, vectors)

    return emit


def _define_operator(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    for operands in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        lower_builtin(operation, *operands)(_lanewise(emit))


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Returns a vector's address. An index one short of the axes names a row `LANES` long."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    shape = cgutils.unpack_tuple(builder, array.shape)
    given = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    extents = list(shape)
    if len(index) < len(shape):
        index.append(cgutils.intp_t(0))
        extents[-1] = cgutils.intp_t(LANES)
    offset = cgutils.intp_t(0)
    for place, extent, actual in zip(index, extents, shape, strict=True):
        offset = builder.add(builder.mul(offset, extent), place)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, place, actual)
    if context.enable_boundscheck:
        last = builder.add(index[-1], cgutils.intp_t(LANES - 1))
        cgutils.do_boundscheck(context, builder, last, shape[-1])
    return builder.bitcast(builder.gep(array.data, [offset]), _FLOATS.as_pointer())


def _holds_vectors(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@primitive
def load(_typing: Any, array: Any, index: Any) -> Any:
    """``load(array, index)`` reads `LANES` neighbouring values."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (_lanes(array, index), generate) if _holds_vectors(array) else None


@primitive
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """``store(array, index, value)`` writes `LANES` neighbouring values."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _vector(context, builder, args[2], value)
        builder.store(vector, _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, value), generate) if _holds_vectors(array) else None


@primitive
def where(_typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """``where(mask, a, b)`` takes `a` in the lanes of the mask and `b` in the others."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        chosen = builder.bitcast(args[0], ir.VectorType(ir.IntType(1), LANES))
        options = _vector(context, builder, args[1], a), _vector(context, builder, args[2], b)
        return builder.select(chosen, *options)

    return _lanes(types.int64, a, b), generate


@primitive
def exceeds(_typing: Any, a: Any, b: Any) -> Any:
    """``exceeds(a, b)`` is the mask of the lanes in which a > b."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(LANES))

    return types.int64(a, b), _lanewise(emit)


@primitive
def differs(_typing: Any, a: Any, b: Any) -> Any:
    """``differs(a, b)`` is the mask of the lanes whose bits differ, as those of 0.0 and -0.0 do."""

    def emit(builder: Any, *vectors: Any) -> Any:
        words = (builder.bitcast(vector, _WORDS) for vector in vectors)
        return builder.bitcast(builder.icmp_unsigned("!=", *words), ir.IntType(LANES))

    return types.int64(a, b), _lanewise(emit)


@primitive
def fill(_typing: Any, number: Any) -> Any:
    """``fill(number)`` has the number in every lane."""
    return _lanes(number), _lanewise(lambda _builder, vector: vector)


@primitive
def fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``fma(a, b, c)`` is a * b + c, rounded once."""
    return _lanes(a, b, c), _lanewise(_llvm("fma"))


@primitive
def magnitude(_typing: Any, a: Any) -> Any:
    """``magnitude(a)`` is the absolute value."""
    return _lanes(a), _lanewise(_llvm("fabs"))


@primitive
def root(_typing: Any, a: Any) -> Any:
    """``root(a)`` is the square root."""
    return _lanes(a), _lanewise(_llvm("sqrt"))


@primitive
def clip(_typing: Any, a: Any, low: Any, high: Any) -> Any:
    """``clip(a, low, high)`` is the nearest value within the bounds."""

    def emit(builder: Any, vector: Any, floor: Any, ceiling: Any) -> Any:
        vector = builder.select(builder.fcmp_ordered(">", vector, floor), vector, floor)
        return builder.select(builder.fcmp_ordered("<", vector, ceiling), vector, ceiling)

    return _lanes(a, low, high), _lanewise(emit)


@primitive
def as_exponent(_typing: Any, a: Any) -> Any:
    """``as_exponent(a)`` is the float whose exponent field is the lowest bits of `a`."""

    def emit(builder: Any, vector: Any) -> Any:
        shifted = builder.shl(builder.bitcast(vector, _WORDS), _WORDS([23] * LANES))
        return builder.bitcast(shifted, _FLOATS)

    return _lanes(a), _lanewise(emit)


@primitive
def total(_typing: Any, a: Any) -> Any:
    """``total(a)`` is the sum over the lanes, half added to half."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            places = ir.VectorType(ir.IntType(32), half)
            halves = (places(list(range(start, start + half))) for start in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in halves))
        return builder.fpext(builder.extract_element(vector, ir.IntType(32)(0)), ir.DoubleType())

    return types.float64(a), _lanewise(emit)
