"""Each private part of Numba that tutee.compiled.numba_internals uses, so a failure names it."""

import inspect

import numba
import numpy as np
import pytest
from numba.core.caching import NullCache
from numba.core.cgutils import _StructProxy
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompileResult

from tutee.compiled.jit import helper
from tutee.compiled.numba_internals import NO_ALLOCATION, KernelCache, use_cache


@pytest.mark.parametrize(
    ("owner", "name", "user"),
    [
        (CompileResult, "_reduce", "KernelCache.save_overload"),
        (CompileResult, "_rebuild", "KernelCache.load_overload"),
        (JITCodeLibrary, "_optimize_final_module", "HelperCompiler"),
        (JITCodeLibrary, "_finalize_final_module", "HelperCompiler"),
        (_StructProxy, "_getvalue", "llvm_value"),
        (numba.njit(lambda: 0), "_cache", "use_cache"),
    ],
)
def test_a_private_attribute_is_there(owner, name, user):
    assert hasattr(owner, name), f"Numba {numba.__version__} has no {name}; mend {user}"


@pytest.mark.parametrize("method", ["load_overload", "save_overload"])
def test_the_cache_has_the_methods_that_numba_calls(method):
    ours, theirs = (inspect.signature(getattr(each, method)) for each in (KernelCache, NullCache))
    assert len(ours.parameters) == len(theirs.parameters), f"mend KernelCache.{method}"


def test_a_second_dispatcher_loads_what_the_first_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("TUTEE_CACHE_DIR", str(tmp_path))
    for hits in (0, 1):
        use_cache(double := numba.njit(lambda number: 2 * number), "double")
        assert double(4) == 8
        assert sum(double.stats.cache_hits.values()) == hits, "Numba no longer asks KernelCache"


def test_the_memory_manager_can_be_switched_off():
    with pytest.raises(Exception, match="NRT required but not enabled"):
        numba.njit(**NO_ALLOCATION)(lambda: np.empty(1))()


def test_a_helper_has_machine_code_only_within_its_caller():
    double = helper(lambda number: 2 * number)
    assert numba.njit(lambda number: double(number) + 1)(4) == 9
    (compiled,) = double.overloads.values()
    assert compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name) == 0
