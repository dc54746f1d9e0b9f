"""Operations on C-ordered arrays for kernels, where Numba's own would allocate or be slow."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array

from tutee.compiled.jit import primitive
from tutee.compiled.numba_internals import llvm_value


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


def emit_address(context: Any, builder: Any, kind: Any, array: Any, first: Any, count: Any) -> Any:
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
        source = emit_address(context, builder, old, args[0], args[1], args[4])
        goal = emit_address(context, builder, new, args[2], args[3], args[4])
        cgutils.raw_memcpy(builder, goal, source, args[4], old.dtype.bitwidth // 8)
        return context.get_dummy_value()

    fits = old.dtype == new.dtype and old.layout == new.layout == "C" and new.mutable
    return (types.none(old, types.intp, new, types.intp, types.intp), generate) if fits else None


@primitive
def equal_values(_typing: Any, array: Any, here: Any, there: Any, count: Any) -> Any:
    """``equal_values(array, i, j, n)`` compares the bits of n values from flat places i and j."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        given = [emit_address(context, builder, array, args[0], at, args[3]) for at in args[1:3]]
        given.append(builder.mul(args[3], args[3].type(array.dtype.bitwidth // 8)))
        kind = ir.FunctionType(cgutils.int32_t, [each.type for each in given])
        memcmp = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
        return builder.icmp_signed("==", builder.call(memcmp, given), cgutils.int32_t(0))

    return (types.boolean(array, *[types.intp] * 3), generate) if array.layout == "C" else None
