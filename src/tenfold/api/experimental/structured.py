"""Arrays of records, stored as one tensor for each field."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import tenfold as tf
from tenfold.api.experimental.extension_types import ExtensionType
from tenfold.frontend.composite import RaggedTensor, count_rows, partitions
from tenfold.frontend.composite.ragged_algorithms import as_ragged, merge_axes
from tenfold.frontend.dimensions import require

Path = str | Sequence[str]


class RowPartition(ExtensionType):
    """Which values belong to which row."""

    splits: tf.Tensor

    @classmethod
    def from_row_splits(cls, row_splits: Any) -> RowPartition:
        splits = partitions.as_partition(row_splits)
        return cls(RaggedTensor.from_row_splits(tf.zeros([splits[-1], 0]), splits).row_splits)

    @classmethod
    def from_row_lengths(cls, row_lengths: Any) -> RowPartition:
        lengths = partitions.as_partition(row_lengths)
        return cls.from_row_splits(partitions.splits_from_lengths(lengths))

    @classmethod
    def from_value_rowids(cls, value_rowids: Any, nrows: Any = None) -> RowPartition:
        return cls(RaggedTensor.from_value_rowids(value_rowids, value_rowids, nrows).row_splits)

    def row_splits(self) -> Any:
        return self.splits

    def row_lengths(self) -> Any:
        return partitions.lengths_from_splits(self.splits)

    def value_rowids(self) -> Any:
        return partitions.rowids_from_splits(self.splits)

    def nrows(self) -> Any:
        return tf.size(self.splits, self.splits.dtype) - 1

    def nvals(self) -> Any:
        return self.splits[-1]

    def __repr__(self) -> str:
        shown = self.splits.numpy() if hasattr(self.splits, "numpy") else self.splits
        return f"tf.RowPartition(row_splits={shown})"


def _as_field(value: Any) -> Any:
    is_ready = isinstance(value, StructuredTensor | RaggedTensor | tf.Tensor)
    return value if is_ready else tf.ragged.constant(value)


def _layout_of(value: Any, rank: int) -> Any:
    """A tensor with the value's first `rank` axes, and no meaning in its elements."""
    value = value.layout if isinstance(value, StructuredTensor) else value
    if rank < 2:
        return tf.zeros([count_rows(value, tf.int64)] if rank else [], tf.bool)
    rows = as_ragged(value)
    return rows.with_values(_layout_of(rows.values, rank - 1))


def _mapped(function: Any, nested: Any) -> Any:
    """Nested lists with `function` of each record in place of the record."""
    if isinstance(nested, Mapping):
        return function(nested)
    return [_mapped(function, item) for item in nested]


def _records(nested: Any) -> list[Any]:
    if isinstance(nested, list | tuple):
        return [record for item in nested for record in _records(item)]
    return [nested]


def _listed(value: Any) -> Any:
    if isinstance(value, StructuredTensor):
        return value.to_pyval()
    return value.to_list() if isinstance(value, RaggedTensor) else value.numpy()[None].tolist()[0]


def _zipped(layout: Any, fields: dict[str, Any]) -> Any:
    if not isinstance(layout, list):
        return fields
    return [_zipped(row, {k: x[i] for k, x in fields.items()}) for i, row in enumerate(layout)]


class StructuredTensor(ExtensionType):
    """Each field's shape starts with this tensor's own."""

    fields: Mapping[str, StructuredTensor | RaggedTensor | tf.Tensor]
    layout: RaggedTensor | tf.Tensor

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any], shape: Any = ()) -> StructuredTensor:
        """The records whose fields are these. Only the rank of `shape` need be known."""
        return cls.from_fields_and_rank(fields, len(shape := tf.TensorShape(shape)), shape)

    @classmethod
    def from_fields_and_rank(
        cls, fields: Mapping[str, Any], rank: int, shape: Any = None
    ) -> StructuredTensor:
        """The records along the fields' first `rank` axes."""
        fields = {name: _as_field(value) for name, value in fields.items()}
        layouts = [_layout_of(value, rank) for value in fields.values()]
        layout, *others = layouts or [tf.zeros(shape or (), tf.bool)]
        layout.shape.assert_is_compatible_with(shape)
        for other in others:
            layout.shape.assert_is_compatible_with(other.shape)
            for pair in zip(
                *(getattr(x, "nested_row_splits", ()) for x in (layout, other)), strict=True
            ):
                require(tf.equal(*pair), "the fields differ in their rows")
        return cls(fields, layout)

    @classmethod
    def from_pyval(cls, pyval: Any) -> StructuredTensor:
        """From a dict, or nested lists of dicts that have the same keys."""
        records = _records(pyval)
        if not all(isinstance(x, Mapping) and x.keys() == records[0].keys() for x in records):
            raise ValueError("Expected a dict, or nested lists of dicts that have the same keys")

        def field(name: str) -> Any:
            values = _mapped(lambda record: record[name], pyval)
            is_nested = any(isinstance(x, Mapping) for x in _records(values))
            return cls.from_pyval(values) if is_nested else tf.ragged.constant(values)

        layout = tf.ragged.constant(_mapped(lambda _: False, pyval), tf.bool)
        return cls({name: field(name) for name in (records[0] if records else ())}, layout)

    def to_pyval(self) -> Any:
        """Undoes `from_pyval`."""
        return _zipped(_listed(self.layout), {k: _listed(x) for k, x in self.fields.items()})

    @property
    def shape(self) -> Any:
        return self.layout.shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def row_partitions(self) -> tuple[RowPartition, ...]:
        """One for each axis but the first."""
        return tuple(map(RowPartition, getattr(self.layout, "nested_row_splits", ())))

    def nrows(self) -> Any:
        return tf.cast(count_rows(self.layout, tf.int64), tf.int64) if self.rank else None

    def field_names(self) -> tuple[str, ...]:
        return tuple(self.fields)

    def field_value(self, field_name: Path) -> Any:
        """A field by its name, or an inner one by its path."""
        first, *rest = [field_name] if isinstance(field_name, str) else field_name
        value: Any = self.fields[first]
        if rest and not isinstance(value, StructuredTensor):
            raise KeyError(f"Field path {field_name} not found")
        return value.field_value(rest) if rest else value

    def __getitem__(self, key: Any) -> Any:
        keys = tuple(key) if isinstance(key, tuple | list) else (key,)
        place = next((i for i, each in enumerate(keys) if isinstance(each, str)), len(keys))
        if place < len(keys):
            rest = keys[:place] + (slice(None),) * (self.rank - place) + keys[place + 1 :]
            return self.fields[keys[place]][rest] if rest else self.fields[keys[place]]
        return type(self)({name: x[keys] for name, x in self.fields.items()}, self.layout[keys])

    def merge_dims(self, outer_axis: int, inner_axis: int) -> StructuredTensor:
        """Flattens the axes from `outer_axis` to `inner_axis` into one."""
        axes = outer_axis % self.rank, inner_axis % self.rank
        fields = {name: _merged(x, *axes) for name, x in self.fields.items()}
        return type(self)(fields, merge_axes(self.layout, *axes))

    def with_updates(self, updates: Mapping[Any, Any], validate: bool = False) -> StructuredTensor:
        """A copy in which each path has a value, a function of its old one, or for None nothing."""
        fields: dict[str, Any] = dict(self.fields)
        for path, value in updates.items():
            name, *rest = [path] if isinstance(path, str) else path
            if (rest or value is None or callable(value)) and name not in fields:
                raise ValueError(f"cannot change the field {name!r}, which does not exist")
            if rest:
                fields[name] = fields[name].with_updates({tuple(rest): value})
            elif value is None:
                del fields[name]
            else:
                fields[name] = value(fields[name]) if callable(value) else value
        return (
            self.from_fields_and_rank(fields, self.rank) if fields else type(self)({}, self.layout)
        )

    def promote(self, source_path: Path, new_name: str) -> StructuredTensor:
        """Gives a field's grandparent a field that has all of its values, in one row."""
        if isinstance(source_path, str) or len(source_path) < 2:
            raise ValueError("source_path must have at least two names")
        above, source = source_path[:-2], self.field_value(source_path)
        rank, inner = (self.field_value(above) if above else self).rank, len(source.shape) - 1
        deepest = min(self.field_value(source_path[:-1]).rank, inner)
        return self.with_updates({(*above, new_name): _merged(source, rank, max(deepest, rank))})

    def __repr__(self) -> str:
        fields = ", ".join(f'"{name}": {value}' for name, value in sorted(self.fields.items()))
        return f"<StructuredTensor(fields={{{fields}}}, shape={self.shape})>"


def _merged(value: Any, outer: int, inner: int) -> Any:
    if isinstance(value, StructuredTensor):
        return value.merge_dims(outer, inner)
    return merge_axes(value, outer, inner)
