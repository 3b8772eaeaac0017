# cython: boundscheck=False, wraparound=False, auto_pickle=False
"""Walks the user's Python objects: a list may hold millions of small arrays."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcpy

import numpy as np

cnp.import_array()


def survey(list bags, convert):
    """Return each bag's number of rows and of columns, and the set of their dtypes.

    An item that is no plain 2-D array is replaced by `convert(item, position)`, which must be one.
    """
    cdef Py_ssize_t b
    cdef cnp.ndarray bag
    rows, columns = np.empty((2, len(bags)), np.int64)
    cdef int64_t[::1] n = rows, d = columns
    dtypes, last = set(), None
    for b in range(len(bags)):
        item = bags[b]
        if not cnp.PyArray_CheckExact(item) or cnp.PyArray_NDIM(item) != 2 or (
            not cnp.PyArray_ISNUMBER(item) or cnp.PyArray_ISCOMPLEX(item)
        ):
            item = bags[b] = convert(item, b)
        bag = item
        n[b], d[b] = cnp.PyArray_DIM(bag, 0), cnp.PyArray_DIM(bag, 1)
        if bag.descr is not last:
            last = bag.descr
            dtypes.add(last)
    return rows, columns, dtypes


def join(list bags, cnp.ndarray out):
    """Copy the surveyed bags into `out`, one below the other."""
    cdef cnp.ndarray bag
    cdef Py_ssize_t row = 0, rows, total = cnp.PyArray_DIM(out, 0), d = cnp.PyArray_DIM(out, 1)
    cdef Py_ssize_t row_bytes = d * cnp.PyArray_ITEMSIZE(out)
    for bag in bags:
        rows = cnp.PyArray_DIM(bag, 0)
        if (
            bag.descr is out.descr
            and cnp.PyArray_IS_C_CONTIGUOUS(bag)
            and cnp.PyArray_SIZE(bag) == rows * d
            and row + rows <= total
        ):
            memcpy(cnp.PyArray_BYTES(out) + row * row_bytes, cnp.PyArray_DATA(bag), rows * row_bytes)
        else:
            out[row : row + rows] = bag
        row += rows


ctypedef fused Word:
    uint16_t
    uint32_t


cdef bint any_exponent_full(const Word* words, Py_ssize_t n, Word mask, int stride) noexcept nogil:
    # Adding one to an exponent of all ones carries into the sign bit.
    cdef Word one = mask & -mask, carries = 0
    cdef Py_ssize_t i
    for i in range(n):
        carries |= (words[i * stride] & mask) + one
    return carries >> (8 * sizeof(Word) - 1)


def all_finite(cnp.ndarray X):
    """Whether a C-contiguous float16, float32 or float64 array is free of NaN and infinity."""
    cdef Py_ssize_t n = cnp.PyArray_SIZE(X), size = cnp.PyArray_ITEMSIZE(X)
    cdef const void* data = cnp.PyArray_DATA(X)
    cdef int high = np.little_endian
    cdef bint found
    with nogil:
        if size == 2:
            found = any_exponent_full[uint16_t](<const uint16_t*>data, n, 0x7C00, 1)
        elif size == 4:
            found = any_exponent_full[uint32_t](<const uint32_t*>data, n, 0x7F800000, 1)
        else:
            found = any_exponent_full[uint32_t](<const uint32_t*>data + high, n, 0x7FF00000, 2)
    return not found
