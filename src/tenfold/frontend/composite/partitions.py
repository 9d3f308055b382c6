"""The ways to say which values belong to which row. Ragged tensors keep row splits."""

from __future__ import annotations

from typing import Any

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.dimensions import count_to


def as_partition(value: Any) -> Any:
    tensor = to_tensor(value, hint=dtypes.int64)
    if tensor.dtype not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"rows are partitioned by int32 or int64, not {tensor.dtype.name}")
    tensor.shape.assert_has_rank(1)
    return tensor


def gather(values: Any, places: Any) -> Any:
    return ops.GatherV2(values, places, 0)


def lengths_from_splits(splits: Any) -> Any:
    return splits[1:] - splits[:-1]


def splits_from_lengths(lengths: Any) -> Any:
    return ops.Pad(ops.Cumsum(lengths, 0), [[1, 0]])


def rowids_from_splits(splits: Any, count: Any = None) -> Any:
    places = count_to(splits[-1] if count is None else count, splits.dtype)
    return ops.UpperBound(splits[None, 1:], places[None], out_type=splits.dtype)[0]


def splits_from_rowids(rowids: Any, nrows: Any) -> Any:
    rows = count_to(nrows + 1, rowids.dtype)
    return ops.LowerBound(rowids[None], rows[None], out_type=rowids.dtype)[0]


def columns_from_splits(splits: Any) -> Any:
    """The place of each value in its row."""
    return count_to(splits[-1], splits.dtype) - gather(splits, rowids_from_splits(splits))
