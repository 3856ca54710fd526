"""Giving back the memory of weights that have been converted."""

import ctypes
import mmap
import sys

from torch import Tensor


def discard(weight: Tensor) -> None:
    """Free a contiguous tensor's pages on Linux. Its values are meaningless afterwards.

    Deleting it would free nothing: transformers maps the whole file of weights, until the last one goes.
    """
    if sys.platform == "linux" and weight.is_contiguous():
        start = weight.data_ptr() + -weight.data_ptr() % mmap.PAGESIZE
        pages = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE
        if pages > 0:
            size = ctypes.c_size_t(pages * mmap.PAGESIZE)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), size, mmap.MADV_DONTNEED)
