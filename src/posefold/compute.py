"""Compiled loops, and sharing the cores between them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

import joblib
import numba
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def compiled(function: Function) -> Function:
    """Compile with numba, cached on disk. The loop releases the GIL, so `parallel_map` can spread it."""
    reorder_sums = {"reassoc", "contract", "arcp", "nsz"}
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=reorder_sums, error_model="numpy")(function))


@cache
def core_count() -> int:
    """The cores that this process may use. OMP_NUM_THREADS limits them, as it does for BLAS."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return int(outermost or 0) or int(joblib.cpu_count())


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """For products between parallel maps: BLAS's own threads would go on spinning through the next one."""
    return cast(AbstractContextManager[Any], _native_pools().limit(limits=1))


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order, one thread a core. BLAS is held to one thread meanwhile, so no core is asked for twice."""
    with one_blas_thread(), ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(function, items))
