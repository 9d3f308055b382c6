"""`tf.experimental.DynamicRaggedShape`, which is what `tf.shape` gives for a ragged tensor."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.api._wrappers import COMPOSITES
from tenfold.api.experimental.extension_types import ExtensionType
from tenfold.api.experimental.structured import RowPartition
from tenfold.frontend.composite import RaggedTensor
from tenfold.frontend.composite.ragged_algorithms import apply_flat
from tenfold.frontend.dimensions import positive_axis


class DynamicRaggedShape(ExtensionType):
    """Indexing gives the size of an axis that is not ragged."""

    layout: RaggedTensor  # the row partitions, over values of no width
    inner_shape: tf.Tensor  # of the flat values

    @classmethod
    def from_tensor(cls, t: RaggedTensor, dtype: Any = None) -> DynamicRaggedShape:
        t = t.with_row_splits_dtype(dtype or t.row_splits.dtype)
        inner = tf.shape(t.flat_values, t.row_splits.dtype)
        return cls(t.with_flat_values(tf.zeros([inner[0], 0], tf.bool)), inner)

    @property
    def dtype(self) -> Any:
        return self.inner_shape.dtype

    @property
    def num_row_partitions(self) -> int:
        return self.layout.ragged_rank

    @property
    def row_partitions(self) -> tuple[RowPartition, ...]:
        return tuple(map(RowPartition, self.layout.nested_row_splits))

    @property
    def inner_rank(self) -> int | None:
        return self.inner_shape.shape[0]

    @property
    def rank(self) -> int | None:
        return self.inner_rank and self.inner_rank + self.num_row_partitions

    def is_uniform(self, axis: int) -> bool:
        level: Any = self.layout
        for _ in range(axis - 1):
            level = getattr(level, "values", None)
        return (
            axis == 0 or not isinstance(level, RaggedTensor) or level.uniform_row_length is not None
        )

    def __getitem__(self, axis: Any) -> Any:
        if isinstance(axis, slice):
            return tf.stack([self[each] for each in range(self.rank or 0)[axis]])
        if not self.is_uniform(axis := positive_axis(axis, self.rank)):
            raise ValueError(f"axis {axis} is ragged, so it has no one size")
        if axis > self.num_row_partitions:
            return self.inner_shape[axis - self.num_row_partitions]
        return self.layout.bounding_shape(axis)

    def static_lengths(self) -> list[Any]:
        """Each axis's size, or if it is ragged the length of each row. None is unknown."""
        rows = (None, *self.layout.nested_row_lengths())
        sizes = [self[i] if self.is_uniform(i) else rows[i] for i in range(self.rank or 0)]
        known = [x if x is None else x.tolist() for x in map(tf.get_static_value, sizes)]
        return [tuple(x) if isinstance(x, list) else x for x in known]

    def holding(self, values: Any) -> RaggedTensor:
        """The tensor of this shape that has these elements, in order."""
        flat = getattr(values, "flat_values", values)
        return self.layout.with_flat_values(tf.reshape(flat, self.inner_shape))

    def broadcast(self, x: Any) -> RaggedTensor:
        model = self.layout.with_flat_values(tf.ones(self.inner_shape, tf.bool))
        return apply_flat(lambda x, model: tf.broadcast_to(x, tf.shape(model)), x, model)

    def __repr__(self) -> str:
        lengths, count = self.static_lengths(), self.num_row_partitions
        return f"<DynamicRaggedShape lengths={lengths} num_row_partitions={count}>"


COMPOSITES.add(DynamicRaggedShape)
