"""`tf.RaggedTensor`."""

from __future__ import annotations

import operator
from itertools import pairwise
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape, unknown_shape
from tenfold.core.calling import ops
from tenfold.core.tensor import EagerTensor, Tensor, to_tensor
from tenfold.frontend.composite import partitions
from tenfold.frontend.composite.partitions import as_partition
from tenfold.frontend.composite.sparse import SparseTensor
from tenfold.frontend.dimensions import (
    as_index,
    count_to,
    known_value,
    largest,
    positive_axis,
    require,
    size_of,
)


def as_rows(values: Any) -> Any:
    """A ragged tensor as it is, and anything else as a dense one."""
    return values if isinstance(values, RaggedTensor) else to_tensor(values)


def count_rows(values: Any, dtype: DType) -> Any:
    """An integer if it is known, else a tensor."""
    if isinstance(values, RaggedTensor):
        return size_of(values.row_splits, 0, dtype) - 1
    return size_of(values, 0, dtype)


class RaggedTensor:
    """Row `i` is `values[row_splits[i] : row_splits[i + 1]]`. `values` may be ragged too."""

    __array_priority__ = 101

    def __init__(self, values: Any, row_splits: Any, uniform_row_length: Any = None) -> None:
        self.values = values
        self.row_splits = row_splits
        self.uniform_row_length = uniform_row_length

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Rows that run from each split to the next."""
        values, splits = as_rows(values), as_partition(row_splits)
        values.shape.with_rank_at_least(1)
        if isinstance(values, RaggedTensor) and values.row_splits.dtype is not splits.dtype:
            if isinstance(row_splits, Tensor):
                raise ValueError("the partitions of a ragged tensor must have one dtype")
            splits = as_index(splits, values.row_splits.dtype)
        if splits.shape[0] == 0:
            raise ValueError("row_splits may not be empty")
        if validate:
            count = count_rows(values, splits.dtype)
            ends = ops.Equal(splits[0], 0) & ops.Equal(splits[-1], count)
            rises = ops.All(splits[1:] >= splits[:-1], 0)
            require(ends & rises, "row_splits must rise from 0 to the number of values")
        return cls(values, splits)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Rows of the given lengths."""
        splits = partitions.splits_from_lengths(as_partition(row_lengths))
        return cls.from_row_splits(values, splits, name, validate)

    @classmethod
    def from_row_starts(
        cls, values: Any, row_starts: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Rows that begin at the given places."""
        values, starts = as_rows(values), as_partition(row_starts)
        end = to_tensor(count_rows(values, starts.dtype), starts.dtype)
        return cls.from_row_splits(values, ops.ConcatV2([starts, end[None]], 0), name, validate)

    @classmethod
    def from_row_limits(
        cls, values: Any, row_limits: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Rows that end before the given places."""
        return cls.from_row_splits(
            values, ops.Pad(as_partition(row_limits), [[1, 0]]), name, validate
        )

    @classmethod
    def from_value_rowids(
        cls,
        values: Any,
        value_rowids: Any,
        nrows: Any = None,
        name: str | None = None,
        validate: bool = True,
    ) -> RaggedTensor:
        """Rows from the row number of each value."""
        rows = as_partition(value_rowids)
        count = largest(rows + 1) if nrows is None else as_index(nrows, rows.dtype)
        if validate:
            bounded = ops.ConcatV2([ops.Pad(rows, [[1, 0]]), ops.Maximum(count - 1, 0)[None]], 0)
            require(
                bounded[1:] >= bounded[:-1], "value_rowids must be sorted, from 0 and below nrows"
            )
        return cls.from_row_splits(
            values, partitions.splits_from_rowids(rows, count), name, validate
        )

    @classmethod
    def from_uniform_row_length(
        cls,
        values: Any,
        uniform_row_length: Any,
        nrows: Any = None,
        validate: bool = True,
        name: str | None = None,
    ) -> RaggedTensor:
        """Rows that all have one length."""
        values = as_rows(values)
        dtype = values.row_splits.dtype if isinstance(values, RaggedTensor) else dtypes.int64
        length = to_tensor(uniform_row_length, hint=dtype)
        if nrows is None:
            nrows = count_rows(values, length.dtype) // ops.Maximum(length, 1)
        splits = count_to(nrows + 1, length.dtype) * length
        result = cls.from_row_splits(values, splits, name, validate)
        result.uniform_row_length = length
        return result

    @classmethod
    def from_nested_row_splits(
        cls,
        flat_values: Any,
        nested_row_splits: Any,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_splits` for each ragged axis, outermost first."""
        return _nested(cls.from_row_splits, flat_values, validate, nested_row_splits)

    @classmethod
    def from_nested_row_lengths(
        cls,
        flat_values: Any,
        nested_row_lengths: Any,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_lengths` for each ragged axis, outermost first."""
        return _nested(cls.from_row_lengths, flat_values, validate, nested_row_lengths)

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: Any,
        nested_value_rowids: Any,
        nested_nrows: Any = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_value_rowids` for each ragged axis, outermost first."""
        counts = [None] * len(nested_value_rowids) if nested_nrows is None else nested_nrows
        return _nested(cls.from_value_rowids, flat_values, validate, nested_value_rowids, counts)

    @classmethod
    def from_tensor(
        cls,
        tensor: Any,
        lengths: Any = None,
        padding: Any = None,
        ragged_rank: Any = 1,
        name: str | None = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> RaggedTensor:
        """The rows of a dense tensor, cut to `lengths` or stripped of trailing `padding`."""
        if lengths is not None and padding is not None:
            raise ValueError("give lengths or padding, not both")
        return _algorithms().from_dense(
            to_tensor(tensor), lengths, padding, ragged_rank, row_splits_dtype
        )

    @classmethod
    def from_sparse(
        cls, st_input: Any, name: str | None = None, row_splits_dtype: Any = dtypes.int64
    ) -> RaggedTensor:
        """The rows of a sparse matrix whose values start each row, with no gaps."""
        if not isinstance(st_input, SparseTensor):
            raise TypeError(f"st_input must be a SparseTensor, not {type(st_input).__name__}")
        st_input.shape.assert_has_rank(2)
        indices = as_index(st_input.indices, row_splits_dtype)
        result = cls.from_value_rowids(st_input.values, indices[:, 0], st_input.dense_shape[0])
        columns = partitions.columns_from_splits(result.row_splits)
        require(ops.Equal(columns, indices[:, 1]), "the sparse tensor is not right-ragged")
        return result

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        splits, length = self.row_splits.shape[0], self.uniform_row_length
        outer = [None if splits is None else splits - 1, None]
        if length is not None and (known := known_value(length)) is not None:
            outer[1] = int(known)
        return TensorShape(outer).concatenate(self.values.shape[1:])

    def get_shape(self) -> TensorShape:
        return self.shape

    @property
    def nested_row_splits(self) -> tuple[Any, ...]:
        return self.row_splits, *getattr(self.values, "nested_row_splits", ())

    @property
    def flat_values(self) -> Any:
        return getattr(self.values, "flat_values", self.values)

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    def nrows(self, out_type: Any = None, name: str | None = None) -> Any:
        dtype = out_type or self.row_splits.dtype
        return to_tensor(count_rows(self, dtype), dtype)

    def row_starts(self, name: str | None = None) -> Any:
        return self.row_splits[:-1]

    def row_limits(self, name: str | None = None) -> Any:
        return self.row_splits[1:]

    def row_lengths(self, axis: Any = 1, name: str | None = None) -> Any:
        """The size along `axis`, for each place in the axes before it."""
        if (axis := positive_axis(axis, self.shape.rank)) < 2:
            return partitions.lengths_from_splits(self.row_splits) if axis else self.nrows()
        if isinstance(self.values, RaggedTensor):
            return self.with_values(self.values.row_lengths(axis - 1))
        sizes = ops.Shape(self.values, out_type=self.row_splits.dtype)
        return self.with_values(ops.Fill(sizes[: axis - 1], sizes[axis - 1]))

    def value_rowids(self, name: str | None = None) -> Any:
        count = count_rows(self.values, self.row_splits.dtype)
        return partitions.rowids_from_splits(self.row_splits, count)

    def nested_row_lengths(self, name: str | None = None) -> tuple[Any, ...]:
        return tuple(map(partitions.lengths_from_splits, self.nested_row_splits))

    def nested_value_rowids(self, name: str | None = None) -> tuple[Any, ...]:
        return tuple(map(partitions.rowids_from_splits, self.nested_row_splits))

    def bounding_shape(
        self, axis: Any = None, name: str | None = None, out_type: Any = None
    ) -> Any:
        """The shape of the smallest dense tensor that holds this one."""
        dtype, sizes, level = self.row_splits.dtype, [self.nrows()], self
        while isinstance(level, RaggedTensor):
            length = level.uniform_row_length
            sizes.append(largest(level.row_lengths()) if length is None else length)
            level = level.values
        shape = ops.ConcatV2([ops.Pack(sizes), ops.Shape(level, out_type=dtype)[1:]], 0)
        shape = as_index(shape, out_type or dtype)
        if isinstance(axis, int):
            axis %= size_of(shape, 0)
        return shape if axis is None else partitions.gather(shape, axis)

    def with_values(self, new_values: Any) -> RaggedTensor:
        values = as_rows(new_values)
        self.values.shape[:1].assert_is_compatible_with(values.shape.with_rank_at_least(1)[:1])
        if isinstance(values, RaggedTensor):
            values = values.with_row_splits_dtype(self.row_splits.dtype)
        return RaggedTensor(values, self.row_splits, self.uniform_row_length)

    def with_flat_values(self, new_values: Any) -> RaggedTensor:
        if isinstance(self.values, RaggedTensor):
            new_values = self.values.with_flat_values(new_values)
        return self.with_values(new_values)

    def with_row_splits_dtype(self, dtype: Any) -> RaggedTensor:
        if (dtype := dtypes.as_dtype(dtype)) not in (dtypes.int32, dtypes.int64):
            raise ValueError(f"row splits are int32 or int64, not {dtype.name}")
        if self.row_splits.dtype is dtype:
            return self
        length = self.uniform_row_length
        length = None if length is None else as_index(length, dtype)
        outer = RaggedTensor(self.values, as_index(self.row_splits, dtype), length)
        return outer.with_values(self.values)

    def merge_dims(self, outer_axis: Any, inner_axis: Any) -> Any:
        """Flattens the axes from `outer_axis` to `inner_axis` into one."""
        outer, inner = (positive_axis(axis, self.shape.rank) for axis in (outer_axis, inner_axis))
        if outer > inner:
            raise ValueError(f"outer_axis {outer} must not come after inner_axis {inner}")
        return _algorithms().merge_axes(self, outer, inner)

    def to_tensor(
        self, default_value: Any = None, name: str | None = None, shape: Any = None
    ) -> Any:
        """A dense tensor, padded with `default_value`, and padded or cut to `shape`."""
        if default_value is None:
            default_value = "" if self.dtype is dtypes.string else np.zeros((), self.dtype.numpy)
        known = self.shape
        if shape is None or (isinstance(shape, TensorShape) and shape.rank is None):
            shape = -1
        elif isinstance(shape, Tensor):
            known = unknown_shape(known.rank)
        else:
            pairs = zip(shape, known if known.rank else [None] * len(shape), strict=False)
            known = TensorShape([own if size is None else _if_known(size) for size, own in pairs])
            shape = ops.Pack([as_index(-1 if n is None else n, dtypes.int64) for n in shape])
        splits = list(self.nested_row_splits)
        dense = ops.RaggedTensorToTensor(
            shape,
            self.flat_values,
            to_tensor(default_value, self.dtype),
            splits,
            row_partition_types=["ROW_SPLITS"] * len(splits),
            name=name,
        )
        if type(dense) is not EagerTensor:
            dense.set_shape(known)
        return dense

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        return SparseTensor(
            *ops.RaggedTensorToSparse(list(self.nested_row_splits), self.flat_values, name=name)
        )

    def _bounds(self) -> list[tuple[int, int]]:
        if type(self.flat_values) is not EagerTensor:
            raise ValueError("a ragged tensor in a graph has no value yet")
        return list(pairwise(self.row_splits.numpy().tolist()))

    def numpy(self) -> np.ndarray:
        """An array of rows, which are objects unless they all have one length."""
        bounds, values = self._bounds(), self.values.numpy()
        if len({end - start for start, end in bounds}) > 1:
            return np.fromiter((values[start:end] for start, end in bounds), object)
        return values.reshape(len(bounds), len(values) // max(len(bounds), 1), *values.shape[1:])

    def to_list(self) -> list[Any]:
        bounds, values = self._bounds(), self.values
        items = values.to_list() if isinstance(values, RaggedTensor) else values.numpy().tolist()
        return [items[start:end] for start, end in bounds]

    def __getitem__(self, key: Any) -> Any:
        return _algorithms().index(self, key)

    def __bool__(self) -> bool:
        raise TypeError("a RaggedTensor is neither true nor false")

    def __repr__(self) -> str:
        if type(self.flat_values) is EagerTensor:
            return f"<tf.RaggedTensor {_shown(self.numpy())}>"
        return f"tf.RaggedTensor(values={self.values!s}, row_splits={self.row_splits!s})"


def _algorithms() -> Any:
    """Loading a model has no use for these, and they in turn need the classes above."""
    from tenfold.frontend.composite import ragged_algorithms

    return ragged_algorithms


def _if_known(size: Any) -> int | None:
    return size if isinstance(size, int) and size >= 0 else None


def _nested(build: Any, flat_values: Any, validate: bool, *levels: Any) -> Any:
    result = as_rows(flat_values)
    for level in reversed(list(zip(*levels, strict=True))):
        result = build(result, *level, validate=validate)
    return result


def _shown(item: Any) -> str:
    if not isinstance(item, np.ndarray):
        return str(item)
    return (
        np.array2string(item, separator=", ", formatter={"all": _shown})
        if item.size
        else str(item.tolist())
    )


def _operator(function: Any, reflected: bool = False) -> Any:
    def method(*operands: Any) -> Any:
        return _algorithms().apply_flat(function, *operands[:: -1 if reflected else 1])

    return method


def _equality(function: Any, when_same: bool) -> Any:
    def method(x: Any, y: Any) -> Any:
        if y is None:
            return not when_same
        try:
            return _algorithms().apply_flat(function, x, y)
        except (errors.InvalidArgumentError, ValueError):
            return not when_same

    return method


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(RaggedTensor, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(RaggedTensor, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), True))
for _name in ("lt", "le", "gt", "ge", "neg", "abs", "invert"):
    setattr(RaggedTensor, f"__{_name}__", _operator(getattr(operator, _name)))
for _name in ("eq", "ne"):
    setattr(RaggedTensor, f"__{_name}__", _equality(getattr(operator, _name), _name == "eq"))
