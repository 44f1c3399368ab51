"""Letting a task reuse its memory, rather than fault fresh pages in for every array."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_LIMITS = {_TRIM_THRESHOLD: 384 << 20, _MMAP_THRESHOLD: 32 << 20}


@contextmanager
def reusing_memory() -> Iterator[None]:
    """By default each large array goes back to the system, and the next one faults its pages in."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    for limit, size in _LIMITS.items():
        ctypes.CDLL(None).mallopt(limit, size)
    pool = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(pool)
