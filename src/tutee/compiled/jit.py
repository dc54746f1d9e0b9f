"""The one place that sets compiler options.

Arithmetic is strict (no ``fastmath``), so unlike CPUs give equal bits. Numba's memory manager is
off: a kernel allocates nothing and counts no references, so passing arrays to a helper is free.
Results go into arrays that the caller brings, and small work arrays come from `scratch`.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload_method
from numba.np.arrayobj import populate_array

from tutee.compiled.numba_internals import NO_ALLOCATION, HelperCompiler, llvm_value, use_cache

CACHE_LINE = 64
MAX_SCRATCH_BYTES = 2**19
"""The limit on one `scratch` array. Networks of the largest size need two thirds of it."""
_OPTIONS = NO_ALLOCATION | {"error_model": "numpy", "no_cfunc_wrapper": True}
_njit: Any = numba.njit

index = cast(Callable[[Any], int], np.uint32)
"""Marks an index as not negative, which spares hot loops the code for counting from the end."""
wide = cast(Callable[[Any], int], np.uint64)
"""Like `index`, for one that is added to: the sum then needs no cut to 32 bits."""
signed = cast(Callable[[Any], int], np.int64)


def kernel[F: Callable[..., Any]](function: F, variant: str = "") -> F:
    """Compiles a function that Python calls, and keeps the machine code for later processes.

    Numba checks the types and memory order of the arguments at every call. `variant` tells apart
    closures made from one definition.
    """
    dispatcher: Any = _njit(nogil=True, **_OPTIONS)(function)
    use_cache(dispatcher, f"{function.__module__}.{function.__name__}.{variant}")
    return cast(F, dispatcher)


def helper[F: Callable[..., Any]](function: F) -> F:
    """Compiles a function that only kernels call, into its callers."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}
    return cast(F, _njit(forceinline=True, **options)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Like `helper`, but it shares its caller's stack frame, and so may return `scratch` arrays."""
    return cast(F, _njit(inline="always", **_OPTIONS)(function))


def primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """Adds an operation that kernels can call. `define` returns its signature and LLVM code."""
    return cast(Callable[..., Any], intrinsic(define))


@primitive
def scratch(_typing: Any, shape: Any, dtype: Any) -> Any:
    """``scratch(shape, dtype)`` is an uninitialised array on the stack. Never call it in a loop.

    Raises MemoryError above `MAX_SCRATCH_BYTES`, where the stack might overflow unnoticed.
    """
    array_type = types.Array(dtype.instance_type, len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        extents = cgutils.unpack_tuple(builder, args[0])
        item = context.get_data_type(array_type.dtype)
        itemsize = context.get_constant(types.intp, context.get_abi_sizeof(item))
        count, strides = context.get_constant(types.intp, 1), []
        for extent in reversed(extents):
            strides.append(builder.mul(count, itemsize))
            count = builder.mul(count, extent)
        too_large = builder.icmp_unsigned(
            ">", builder.mul(count, itemsize), count.type(MAX_SCRATCH_BYTES)
        )
        with builder.if_then(too_large, likely=False):
            context.call_conv.return_user_exc(builder, MemoryError, ("too large for the stack",))
        data = builder.alloca(item, size=count)
        data.align = CACHE_LINE
        array = context.make_array(array_type)(context, builder)
        populate_array(array, data, extents, strides[::-1], itemsize, meminfo=None)
        return llvm_value(array)

    return array_type(types.UniTuple(types.intp, len(shape)), dtype), generate


@primitive
def flat(_typing: Any, array: Any) -> Any:
    """``flat(array)`` is a view with one axis of a C-ordered array. Unlike `ravel` it is free."""
    flat_type = array.copy(ndim=1)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        old = context.make_array(array)(context, builder, args[0])
        new = context.make_array(flat_type)(context, builder)
        populate_array(new, old.data, [old.nitems], [old.itemsize], old.itemsize, meminfo=None)
        return llvm_value(new)

    return (flat_type(array), generate) if array.layout == "C" else None


@primitive
def clear(_typing: Any, array: Any) -> Any:
    """``clear(array)`` fills a C-ordered array with zeros."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        given = context.make_array(array)(context, builder, args[0])
        cgutils.memset(builder, given.data, builder.mul(given.nitems, given.itemsize), 0)
        return context.get_dummy_value()

    return (types.none(array), generate) if array.layout == "C" and array.mutable else None


def _stretch(context: Any, builder: Any, kind: Any, array: Any, first: Any, count: Any) -> Any:
    """Returns the address of some values of a C-ordered array, counted as if it had one axis."""
    given = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (first, builder.add(first, count)):
            cgutils.do_boundscheck(context, builder, end, builder.add(given.nitems, end.type(1)))
    return builder.bitcast(builder.gep(given.data, [first]), cgutils.voidptr_t)


@primitive
def copy_values(_typing: Any, old: Any, there: Any, new: Any, here: Any, count: Any) -> Any:
    """``copy_values(old, i, new, j, n)`` is ``new.flat[j : j + n] = old.flat[i : i + n]``."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        source = _stretch(context, builder, old, args[0], args[1], args[4])
        goal = _stretch(context, builder, new, args[2], args[3], args[4])
        cgutils.raw_memcpy(builder, goal, source, args[4], old.dtype.bitwidth // 8)
        return context.get_dummy_value()

    fits = old.dtype == new.dtype and old.layout == new.layout == "C" and new.mutable
    return (types.none(old, types.intp, new, types.intp, types.intp), generate) if fits else None


@primitive
def equal_values(_typing: Any, array: Any, here: Any, there: Any, count: Any) -> Any:
    """``equal_values(array, i, j, n)`` compares the bits of n values from flat places i and j."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        given = [_stretch(context, builder, array, args[0], at, args[3]) for at in args[1:3]]
        given.append(builder.mul(args[3], args[3].type(array.dtype.bitwidth // 8)))
        kind = ir.FunctionType(cgutils.int32_t, [each.type for each in given])
        memcmp = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
        return builder.icmp_signed("==", builder.call(memcmp, given), cgutils.int32_t(0))

    return (types.boolean(array, *[types.intp] * 3), generate) if array.layout == "C" else None


def emit_no_unrolling(builder: Any) -> None:
    """Keeps LLVM from unrolling the enclosing loops, by a convergent call that gives no code.

    A short loop, once unrolled, spends most of its time on the remainder.
    """
    nothing = ir.FunctionType(ir.VoidType(), [])
    marker = cgutils.get_or_insert_function(builder.module, nothing, "llvm.sideeffect")
    builder.call(marker, [], attrs=("convergent",))


@primitive
def short_loop(_typing: Any) -> Any:
    """``short_loop()`` in a loop keeps it from being unrolled."""

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        emit_no_unrolling(builder)
        return context.get_dummy_value()

    return types.none(), generate


@primitive
def count_ones(_typing: Any, word: Any) -> Any:
    """``count_ones(word)`` is the number of bits set."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@primitive
def lowest_one(_typing: Any, word: Any) -> Any:
    """``lowest_one(word)`` is the place of the lowest bit set, or 64 if none is."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


# Lets a game's rules, which are plain Python, use int.bit_count.
overload_method(types.Integer, "bit_count")(lambda word: lambda word: count_ones(word))
