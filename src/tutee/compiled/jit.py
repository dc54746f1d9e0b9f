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
