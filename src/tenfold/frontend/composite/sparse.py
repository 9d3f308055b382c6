"""`tf.SparseTensor`."""

from __future__ import annotations

from typing import Any

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape, unknown_shape
from tenfold.core.calling import ops
from tenfold.core.defaults import run_in_session
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.frontend.dimensions import known_value

SPARSE_PARTS = ("indices", "values", "dense_shape")


class SparseTensor:
    """`values[i]` is the element at `indices[i]`; every other element is zero."""

    __array_priority__ = 101

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self.indices = to_tensor(indices, dtypes.int64)
        self.values = to_tensor(values)
        self.dense_shape = to_tensor(dense_shape, dtypes.int64)
        (count,), (rank,) = self.values.shape.with_rank(1), self.dense_shape.shape.with_rank(1)
        self.indices.shape.assert_is_compatible_with([count, rank])
        self._shape = unknown_shape(self.indices.shape[1] if rank is None else rank)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        return cls(*(getattr(sparse_tensor_value, part) for part in SPARSE_PARTS))

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        if type(self.dense_shape) is not EagerTensor:
            return self._shape.merge_with(self.dense_shape.facts.as_shape())
        return TensorShape([s if s >= 0 else None for s in known_value(self.dense_shape)])

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self._shape = self.shape.merge_with(shape)
        if type(self.dense_shape) is not EagerTensor and self._shape.rank is not None:
            self.dense_shape.facts = self.dense_shape.facts.spelling(self._shape)

    @property
    def graph(self) -> Any:
        return self.values.graph

    @property
    def op(self) -> Any:
        return self.values.op

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return run_in_session(self, feed_dict, session)

    def with_values(self, new_values: Any) -> SparseTensor:
        result = SparseTensor(self.indices, new_values, self.dense_shape)
        result._shape = self._shape
        return result

    def __mul__(self, dense: Any) -> SparseTensor:
        return self.with_values(ops.SparseDenseCwiseMul(*sparse_parts(self), dense))

    __rmul__ = __mul__

    def __truediv__(self, dense: Any) -> SparseTensor:
        values, dense = self.values, to_tensor(dense, self.dtype)
        if self.dtype.is_integer:
            values, dense = values / 1, dense / 1
        return self.with_values(
            ops.SparseDenseCwiseDiv(self.indices, values, self.dense_shape, dense)
        )

    def __repr__(self) -> str:
        parts = ", ".join(f"{part}={getattr(self, part)!s}" for part in SPARSE_PARTS)
        return f"SparseTensor({parts})"


def sparse_parts(x: Any) -> tuple[Any, Any, Any]:
    """A sparse tensor's indices, values and shape, as ops take them."""
    if not isinstance(x, SparseTensor):
        raise TypeError(f"the input must be a SparseTensor, not {type(x).__name__}")
    return x.indices, x.values, x.dense_shape
