"""A vector of float32 values for kernels: one value per agent, `LANES` agents at a time.

Kernels write ``load(weights, (cohort, source, node)) * x`` as they would for one agent, and LLVM
maps each operation to whatever registers the CPU has. Every operation is exactly rounded and the
order of sums is fixed, so the width of those registers never changes a result. A number used
beside a vector stands for itself in every lane. A *mask* is an integer with one bit per lane.

Where the last index is a `Block`, `load` and `store` handle `BLOCK` neighbouring rows as one wider
vector, and a plain vector used beside it stands for itself in every row. That spreads the cost of
a loop over more arithmetic, and gives the CPU work to do while an operation waits for the last.
"""

import ctypes
import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import lower_builtin
from numba.extending import register_jitable, register_model, type_callable
from numpy.typing import NDArray

from tutee.compiled.arrays import emit_address
from tutee.compiled.jit import CACHE_LINE, emit_no_unrolling, helper, primitive

LANES = 16
"""One register with AVX-512, two with AVX2, and four with NEON or SSE."""
BLOCK = 5
"""With AVX2 a block takes 10 of the 16 registers."""
ALL_LANES = 2**LANES - 1
"""As a mask."""
type Lanes = Any
type Floats = NDArray[np.float32]
type Integers = NDArray[np.int64]

_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FOUR = ir.VectorType(ir.FloatType(), 4)
_GOLDEN = 0x9E3779B9


class Block(NamedTuple):
    """An index for `BLOCK` rows of `LANES` values."""

    first: int


class _LanesType(types.Type):
    """One vector, or a block of them. In LLVM it is an array of vectors."""

    def __init__(self, rows: int) -> None:
        super().__init__(f"lanes{rows}")
        self.rows, self.llvm = rows, ir.ArrayType(_VECTOR, rows)


_lanes = _LanesType(1)


def cohorts_of(agents: int) -> int:
    """Returns how many vectors it takes to hold one value for each agent."""
    return -(-agents // LANES)


@register_jitable
def whole_blocks(rows: int) -> int:
    """Returns a number of rows, rounded up to fill its last block. Kernels can call it too."""
    return rows + -rows % BLOCK


@helper
def first_lanes(count: int) -> int:
    """Returns the mask of the first `count` lanes; none below 1, and all above `LANES`."""
    return (1 << min(max(count, 0), LANES)) - 1


def aligned(*shape: int) -> Floats:
    """Returns an uninitialised array that starts on a cache line, where vectors load faster."""
    room: Any = np.empty(math.prod(shape) * 4 + CACHE_LINE, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(room)) % CACHE_LINE
    return np.ndarray(shape, np.float32, room, start)


def _widest(*kinds: Any) -> Any:
    """Returns the type of an operation's result."""
    return _LanesType(max(getattr(kind, "rows", 1) for kind in kinds))


def _words(values: Iterable[int]) -> Any:
    words = [value % 2**32 for value in values]
    return ir.VectorType(_INT32, len(words))(words)


def _repeat(builder: Any, number: Any) -> Any:
    """Returns an LLVM vector with a number in every lane."""
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, _INT32(0))
    return builder.shuffle_vector(first, first, _words([0] * LANES))


def _row(context: Any, builder: Any, value: Any, kind: Any, row: int = 0) -> Any:
    """Returns the LLVM vector that a number, a vector or a block has in one row."""
    if isinstance(kind, _LanesType):
        return builder.extract_value(value, row % kind.rows)
    return _repeat(builder, context.cast(builder, value, kind, types.float32))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function of LLVM vectors into Numba's form of a code generator."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = list(zip(args, signature.args, strict=True))
        rows = [
            emit(builder, *(_row(context, builder, *each, row) for each in typed))
            for row in range(_widest(*signature.args).rows)
        ]
        return cgutils.pack_array(builder, rows) if rows[0].type == _VECTOR else rows[0]

    return generate


def _as_words(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(_INT32, LANES))


def _mask(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(LANES)), ir.IntType(64))


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        kind, full = ir.FunctionType(vector.type, [vector.type]), f"llvm.{name}.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), [vector])

    return emit


def _select(builder: Any, truths: Any, a: Any, b: Any) -> Any:
    """The fence keeps LLVM from making a masked store of it, which is very slow on some CPUs."""
    return _llvm("arithmetic.fence")(builder, builder.select(truths, a, b))


def _define_operator(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def result(a: Any, b: Any) -> Any:
        return _widest(a, b) if _LanesType in (type(a), type(b)) else None

    type_callable(operation)(lambda _: result)
    for operands in (
        (_LanesType, _LanesType),
        (_LanesType, types.Number),
        (types.Number, _LanesType),
    ):
        lower_builtin(operation, *operands)(_lanewise(emit))


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Returns a pointer to each row. An index one short of the axes names a row `LANES` long."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    shape, vector = cgutils.unpack_tuple(builder, array.shape), _type_at(array_type, index_type)
    emit_no_unrolling(builder)
    index = []
    for value, kind in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True):
        if isinstance(kind, types.NamedUniTuple):
            value, kind = builder.extract_value(value, 0), kind.dtype
        index.append(context.cast(builder, value, kind, types.intp))
    whole_rows = len(index) < len(shape)
    if context.enable_boundscheck:
        last = (vector.rows if whole_rows else LANES) - 1
        ends = [*index[:-1], builder.add(index[-1], cgutils.intp_t(last))]
        for place, extent in (*zip(index, shape, strict=False), *zip(ends, shape, strict=False)):
            cgutils.do_boundscheck(context, builder, place, extent)
    offset = cgutils.intp_t(0)
    for place, extent in zip(index, shape, strict=False):
        offset = builder.add(builder.mul(offset, extent), place)
    offset = builder.mul(offset, cgutils.intp_t(LANES if whole_rows else 1))
    first = builder.bitcast(builder.gep(array.data, [offset]), _VECTOR.as_pointer())
    return [builder.gep(first, [_INT32(row)], source_etype=_VECTOR) for row in range(vector.rows)]


def _type_at(array: Any, index: Any) -> Any:
    """Returns the type of the vector at an index, or None if the array cannot hold vectors."""
    if array.dtype != types.float32 or array.layout != "C":
        return None
    return _LanesType(BLOCK if isinstance(index[-1], types.NamedUniTuple) else 1)


@primitive
def load(_typing: Any, array: Any, index: Any) -> Any:
    """``load(array, index)`` reads `LANES` neighbouring values, or a block of such rows."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _addresses(context, builder, signature, args)
        return cgutils.pack_array(builder, [builder.load(at, align=4) for at in rows])

    return (kind(array, index), generate) if (kind := _type_at(array, index)) is not None else None


@primitive
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """``store(array, index, value)`` writes what `load` reads."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for row, at in enumerate(_addresses(context, builder, signature, args)):
            builder.store(_row(context, builder, args[2], value, row), at, align=4)
        return context.get_dummy_value()

    return None if _type_at(array, index) is None else (types.none(array, index, value), generate)


@primitive
def add_to(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """``add_to(array, index, value)`` loads, adds and stores, with few registers for a block."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for row, at in enumerate(_addresses(context, builder, signature, args)):
            added = _row(context, builder, args[2], value, row)
            builder.store(builder.fadd(builder.load(at, align=4), added), at, align=4)
        return context.get_dummy_value()

    return None if _type_at(array, index) is None else (types.none(array, index, value), generate)


@primitive
def load_columns(_typing: Any, values: Any, starts: Any, first: Any) -> Any:
    """``load_columns(values, starts, k)`` gives four vectors, for j = k to k + 3.

    In each lane they hold ``values[starts[lane] + j]``. Both arrays have one axis and no gaps.
    """

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        places, fours = context.make_array(starts)(context, builder, args[1]).data, []
        for lane in range(LANES):
            place = builder.add(builder.load(builder.gep(places, [_INT32(lane)])), args[2])
            at = emit_address(context, builder, values, args[0], place, place.type(4))
            fours.append(builder.load(builder.bitcast(at, _FOUR.as_pointer()), align=4))
        a, b, c, d = (_joined(builder, fours[lane::4]) for lane in range(4))
        # Each four lanes of a to d now hold a 4 x 4 matrix, which is transposed where it lies.
        (a, b), (c, d) = _interleaved(builder, a, b, 1), _interleaved(builder, c, d, 1)
        columns = *_interleaved(builder, a, c, 2), *_interleaved(builder, b, d, 2)
        packed = [cgutils.pack_array(builder, [column]) for column in columns]
        return context.make_tuple(builder, types.UniTuple(_lanes, 4), packed)

    fits = (values.dtype, values.layout, starts.dtype) == (types.float32, "C", types.int64)
    return (types.UniTuple(_lanes, 4)(values, starts, types.int64), generate) if fits else None


def _interleaved(builder: Any, a: Any, b: Any, run: int) -> list[Any]:
    """Takes `run` lanes of `a` and `b` in turn: from the first two of each four, and the last."""
    order = [0, LANES, 1, LANES + 1] if run == 1 else [0, 1, LANES, LANES + 1]
    return [
        builder.shuffle_vector(
            a, b, _words(k + each for k in range(half, LANES, 4) for each in order)
        )
        for half in (0, 2)
    ]


def _joined(builder: Any, vectors: list[Any]) -> Any:
    """Returns one LLVM vector made of a power of two of them."""
    if (half := len(vectors) // 2) == 0:
        return vectors[0]
    left, right = _joined(builder, vectors[:half]), _joined(builder, vectors[half:])
    return builder.shuffle_vector(left, right, _words(range(2 * left.type.count)))


@primitive
def where(_typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """``where(mask, a, b)`` takes `a` in the lanes of the mask and `b` in the others."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.IntType(LANES))
        chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
        options = _row(context, builder, args[1], a), _row(context, builder, args[2], b)
        return cgutils.pack_array(builder, [_select(builder, chosen, *options)])

    return _lanes(types.int64, a, b), generate


@primitive
def exceeds(_typing: Any, a: Any, b: Any) -> Any:
    """``exceeds(a, b)`` is the mask of the lanes in which a > b."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return _mask(builder, builder.fcmp_ordered(">", left, right))

    return types.int64(a, b), _lanewise(emit)


@primitive
def higher(_typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """``higher(a, b, c, d)`` takes `c` in the lanes in which a > b, and `d` in the others."""

    def emit(builder: Any, left: Any, right: Any, *options: Any) -> Any:
        return _select(builder, builder.fcmp_ordered(">", left, right), *options)

    return _widest(a, b, c, d)(a, b, c, d), _lanewise(emit)


@primitive
def fill(_typing: Any, number: Any) -> Any:
    """``fill(number)`` has the number in every lane."""
    return _lanes(number), _lanewise(lambda _builder, vector: vector)


@primitive
def zero_block(_typing: Any) -> Any:
    """``zero_block()`` is a block of zeros."""
    return _LanesType(BLOCK)(), lambda *_: _LanesType(BLOCK).llvm(None)


@primitive
def magnitude(_typing: Any, a: Any) -> Any:
    """``magnitude(a)`` is the absolute value."""
    return a(a), _lanewise(_llvm("fabs"))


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

    return a(a, low, high), _lanewise(emit)


@primitive
def scale_by_bits(_typing: Any, a: Any, b: Any) -> Any:
    """``scale_by_bits(a, b)`` is a * 2**n, where n is the integer in the lowest 9 bits of b."""

    def emit(builder: Any, number: Any, bits: Any) -> Any:
        exponent = builder.shl(_as_words(builder, bits), _words([23] * LANES))
        return builder.bitcast(builder.add(_as_words(builder, number), exponent), _VECTOR)

    return a(a, b), _lanewise(emit)


@primitive
def uniform_lanes(_typing: Any, key: Any, n: Any) -> Any:
    """``uniform_lanes(key, n)`` is the n-th draw under a well-mixed key: [0, 1) in each lane.

    A counter is hashed with the finaliser of MurmurHash3.
    """

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = builder.add(args[0], builder.mul(args[1], args[1].type(LANES * _GOLDEN)))
        words = _repeat(builder, builder.trunc(first, _INT32))
        words = builder.add(words, _words(lane * _GOLDEN for lane in range(LANES)))
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            words = builder.xor(words, builder.lshr(words, _words([shift] * LANES)))
            words = builder.mul(words, _words([factor] * LANES))
        whole = builder.sitofp(builder.lshr(words, _words([8] * LANES)), _VECTOR)
        return cgutils.pack_array(builder, [builder.fmul(whole, _VECTOR([2.0**-24] * LANES))])

    return _lanes(types.int64, types.int64), generate


@primitive
def total(_typing: Any, a: Any) -> Any:
    """``total(a)`` is the sum over the rows and then over the lanes, half added to half."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        rows = (_row(context, builder, args[0], a, row) for row in range(a.rows))
        vector = functools.reduce(builder.fadd, rows)
        while (half := vector.type.count // 2) > 0:
            halves = (_words(range(start, start + half)) for start in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in halves))
        return builder.fpext(builder.extract_element(vector, _INT32(0)), ir.DoubleType())

    return types.float64(a), generate
