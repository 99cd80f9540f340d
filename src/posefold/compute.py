"""Compiled loops, and sharing the cores between them."""

import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


class _AlsoReadOnly(CompileResultCacheImpl):  # type: ignore[misc]
    """numba takes the first of its folders that can be written, and raises if none can. We then only read the first."""

    _locator_classes = (
        *CompileResultCacheImpl._locator_classes,
        *(
            type(locator.__name__, (locator,), {"ensure_cache_path": lambda _: None})
            for locator in CompileResultCacheImpl._locator_classes
        ),
    )


class _CodeCache(FunctionCache):  # type: ignore[misc]
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    _impl_class = _AlsoReadOnly

    def load_overload(self, signature: object, context: object) -> object:
        try:
            # numba's own method first imports all that a compilation could need, which takes a third of a second.
            rtsys.initialize(context)
            if (loaded := self._load_overload(signature, context)) is not None:
                return loaded
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
        _announce_compiling()
        return None

    def save_overload(self, signature: object, result: object) -> None:
        with suppress(Exception):  # saving first reads the index, which may be both damaged and read-only
            super().save_overload(signature, result)


@cache
def _announce_compiling() -> None:
    logging.getLogger(__name__).info("compiling for this processor, which takes up to 20 s; later runs reuse it")


def compiled(function: Function) -> Function:
    """Compile with numba, cached on disk. The loop releases the GIL, so `parallel_map` can spread it."""
    reorder_sums = {"reassoc", "contract", "arcp", "nsz"}
    dispatcher = numba.njit(nogil=True, fastmath=reorder_sums, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # installed without source files, which numba's cache needs
        dispatcher._cache = _CodeCache(function)  # what cache=True does, with numba's own class
    return cast(Function, dispatcher)


@cache
def core_count() -> int:
    """Give the cores that this process may use. OMP_NUM_THREADS limits them, as it does for BLAS."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    if limit := int(outermost or 0):
        return limit
    import joblib  # slow to import, but it knows a container's quota

    return int(joblib.cpu_count())


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread between parallel maps, or its own would go on spinning through the next one."""
    return cast(AbstractContextManager[Any], _native_pools().limit(limits=1))


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order, one thread a core. BLAS is held to one thread meanwhile, so no core is asked for twice."""
    with one_blas_thread(), ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(function, items))
