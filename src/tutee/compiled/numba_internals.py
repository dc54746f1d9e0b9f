"""All that uses Numba's private attributes: the cache of machine code, and three small hooks.

If a release of Numba breaks tutee, tests/compiled/test_numba_internals.py says which one went.

Numba's own cache serves stale code when a callee in another file changes, ignores compiler flags,
and fails on a read-only install or a damaged file. Here a file's name covers the sources, the
libraries, the CPU and the flags, and a file that cannot be read or written is simply a miss.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
import time
import uuid
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult

logger = logging.getLogger("tutee.compiling")

NO_ALLOCATION: dict[str, Any] = {"_nrt": False}
"""The compiler option that switches off Numba's memory manager."""

_PACKAGE = Path(__file__).parent.parent
_KERNEL_SOURCES = "compiled/*.py", "model/*.py", "tasks/**/*.py"
_CHECKSUM_BYTES = 32
_VERSIONS_KEPT = 8
_SECONDS_KEPT = 30 * 24 * 3600


def use_cache(dispatcher: Any, name: str) -> None:
    """Makes a jitted function keep its machine code under a name."""
    dispatcher._cache = KernelCache(name)


def llvm_value(array: Any) -> Any:
    """Returns the LLVM value of an array that ``context.make_array`` gave."""
    return array._getvalue()


class HelperCompiler(Compiler):
    """Compiles a function only as far as its callers need, who optimise it with their own code.

    Numba would make machine code of every function, and again of each caller that inlines it.
    """

    def __init__(self, typing_context: Any, target_context: Any, _library: Any, *rest: Any) -> None:
        library = _UnfinishedLibrary(target_context.codegen(), "helper")  # type: ignore[no-untyped-call]
        super().__init__(typing_context, target_context, library, *rest)  # type: ignore[no-untyped-call]


class _UnfinishedLibrary(JITCodeLibrary):
    """LLVM code that is only ever linked into other libraries."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        """Numba asks this to store an address in the machine code, of which there is none."""
        return SimpleNamespace(set_env=lambda *_: None)


@functools.cache
def _version_name() -> str:
    """Returns a hash of the sources, libraries and flags that all kernels depend on."""
    versions = sys.version, numba.__version__, llvmlite.__version__
    flags = [getattr(config, name) for name in ("BOUNDSCHECK", "OPT")]
    digest = hashlib.sha256(repr((versions, flags)).encode())
    for pattern in _KERNEL_SOURCES:
        for source in sorted(_PACKAGE.glob(pattern)):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


class KernelCache(NullCache):
    """The cache of one kernel, in the user's cache folder or in ``TUTEE_CACHE_DIR``."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _path(self, signature: Any, codegen: Any) -> Path:
        root = Path(os.environ.get("TUTEE_CACHE_DIR") or platformdirs.user_cache_dir("tutee"))
        build = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode())
        return root / _version_name() / f"{self._name}{build.hexdigest()[:16]}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError):
            stored = (path := self._path(sig, target_context.codegen())).read_bytes()
            with contextlib.suppress(OSError):  # a read-only cache still serves
                os.utime(path.parent)
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        logger.info("Compiling %s", self._name.rstrip("."))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        code = serialize.dumps(cres._reduce())
        path = self._path(sig, cres.codegen)
        draft = path.with_name(f"tutee.{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(code).digest() + code)
            draft.replace(path)
            _delete_unused(path.parent.parent)


def _delete_unused(root: Path) -> None:
    """Deletes the kernels of other versions, unless they are among the last few that were used."""
    used = {folder: folder.stat().st_mtime for folder in root.glob("[0-9a-f]" * 16)}
    for rank, folder in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
        if rank >= _VERSIONS_KEPT or used[folder] < time.time() - _SECONDS_KEPT:
            with contextlib.suppress(OSError):  # it holds files that are not kernels
                for path in folder.glob("tutee.*"):
                    path.unlink()
                folder.rmdir()
