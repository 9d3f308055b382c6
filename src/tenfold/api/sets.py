"""`tf.sets`: the last axis of a dense or sparse tensor as a set."""

from __future__ import annotations

from typing import Any

from tenfold.core.calling import ops
from tenfold.frontend.composite import SparseTensor, sparse_parts


def _combine(operation: str, a: Any, b: Any, validate_indices: bool) -> SparseTensor:
    if isinstance(a, SparseTensor) and not isinstance(b, SparseTensor):
        a, b, operation = b, a, {"a-b": "b-a", "b-a": "a-b"}.get(operation, operation)
    kinds = ["Sparse" if isinstance(x, SparseTensor) else "Dense" for x in (a, b)]
    inputs = [
        part for x in (a, b) for part in (sparse_parts(x) if isinstance(x, SparseTensor) else [x])
    ]
    op = getattr(ops, "{}To{}SetOperation".format(*kinds))
    return SparseTensor(*op(*inputs, set_operation=operation, validate_indices=validate_indices))


def intersection(a: Any, b: Any, validate_indices: bool = True) -> Any:
    """The values in both sets."""
    return _combine("intersection", a, b, validate_indices)


def union(a: Any, b: Any, validate_indices: bool = True) -> Any:
    """The values in either set."""
    return _combine("union", a, b, validate_indices)


def difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> Any:
    """The values of `a` that are not in `b`, or the reverse."""
    return _combine("a-b" if aminusb else "b-a", a, b, validate_indices)


def size(a: Any, validate_indices: bool = True) -> Any:
    """The number of distinct values in each set of a sparse tensor."""
    return ops.SetSize(*sparse_parts(a), validate_indices=validate_indices)
