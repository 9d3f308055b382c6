"""Parsing of `Example` and `SequenceExample` messages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import tenfold as tf
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor, SparseTensor, partitions


class FixedLenFeature(NamedTuple):
    """A feature of one shape. It is required unless it has a default."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of items of one shape, padded with the default in a batch."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """A feature of any length, as a sparse tensor."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A sparse tensor whose indices and values are features of their own."""

    index_key: Any
    value_key: Any
    dtype: Any
    size: Any
    already_sorted: bool = False


class _Partition(NamedTuple):
    key: Any


class _RaggedFields(NamedTuple):
    dtype: Any
    value_key: Any = None
    partitions: Any = ()
    row_splits_dtype: Any = dtypes.int32
    validate: bool = False


class RaggedFeature(_RaggedFields):
    """A feature of any length, as a ragged tensor. Other features may partition it further."""

    class RowSplits(_Partition):
        """The feature `key` holds row splits."""

    class RowLengths(_Partition):
        """The feature `key` holds row lengths."""

    class RowStarts(_Partition):
        """The feature `key` holds row starts."""

    class RowLimits(_Partition):
        """The feature `key` holds row limits."""

    class ValueRowIds(_Partition):
        """The feature `key` holds the row of each value."""

    class UniformRowLength(NamedTuple):
        """Rows of one length."""

        length: int


def _row_lengths(kind: _Partition, rows: Any, counts: Any) -> RaggedTensor:
    """For each example, the row lengths that a partition describes. `counts` are of its values."""
    if isinstance(kind, RaggedFeature.RowLengths):
        return rows
    if isinstance(kind, RaggedFeature.ValueRowIds):
        sizes = tf.maximum(tf.reduce_max(rows + 1, 1), 0)
        splits = partitions.splits_from_lengths(sizes)
        owners = (rows + splits[:-1, None]).values
        return RaggedTensor(
            ops.UnsortedSegmentSum(tf.ones_like(owners), owners, splits[-1]), splits
        )
    if isinstance(kind, RaggedFeature.RowStarts):
        rows = tf.concat([rows, counts[:, None]], 1)
    elif isinstance(kind, RaggedFeature.RowLimits):
        rows = tf.concat([tf.zeros_like(counts)[:, None], rows], 1)
    return rows[:, 1:] - rows[:, :-1]


class _Request:
    """The dense, sparse and ragged features to ask an op for, and how to assemble its results."""

    def __init__(self, features: dict[str, Any]) -> None:
        self.features = features
        self.dense: dict[str, Any] = {}
        self.sparse: dict[str, DType] = {}
        self.ragged: dict[str, tuple[DType, DType]] = {}
        for key, feature in sorted(features.items()):
            if isinstance(feature, FixedLenFeature | FixedLenSequenceFeature):
                if not TensorShape(feature.shape).is_fully_defined():
                    raise ValueError(
                        f"the feature {key!r} needs a known shape, not {feature.shape}"
                    )
                self.dense[key] = feature
            elif isinstance(feature, VarLenFeature):
                self.sparse[key] = feature.dtype
            elif isinstance(feature, SparseFeature):
                self.sparse |= dict.fromkeys(tf.nest.flatten(feature.index_key), dtypes.int64)
                self.sparse[feature.value_key] = feature.dtype
            elif isinstance(feature, RaggedFeature):
                self.ragged[feature.value_key or key] = feature.dtype, feature.row_splits_dtype
                keys = [part.key for part in feature.partitions if isinstance(part, _Partition)]
                self.ragged |= dict.fromkeys(keys, (dtypes.int64, feature.row_splits_dtype))
            else:
                raise ValueError(f"the feature {key!r} is of an unknown kind: {feature!r}")

    def keys(self) -> list[Any]:
        return [
            to_tensor(list(kind), dtypes.string) for kind in (self.sparse, self.dense, self.ragged)
        ]

    def defaults(self) -> list[Any]:
        found = []
        for key, feature in self.dense.items():
            default, dtype = feature.default_value, dtypes.as_dtype(feature.dtype)
            if isinstance(feature, FixedLenFeature):
                shape = TensorShape(feature.shape).as_list()
                found.append(
                    tf.zeros([0], dtype)
                    if default is None
                    else tf.reshape(to_tensor(default, dtype), shape)
                )
            elif feature.allow_missing:
                found.append(tf.zeros([], dtype) if default is None else to_tensor(default, dtype))
            else:
                raise ValueError(f"the sequence feature {key!r} needs allow_missing=True here")
        return found

    def attrs(self, prefix: str) -> dict[str, Any]:
        def shape(feature: Any) -> TensorShape:
            any_length = isinstance(feature, FixedLenSequenceFeature) and prefix != "feature_list_"
            return TensorShape([None] * any_length).concatenate(TensorShape(feature.shape))

        return {
            f"{prefix}sparse_types": list(self.sparse.values()),
            f"{prefix}dense_shapes": list(map(shape, self.dense.values())),
            f"{prefix}ragged_value_types": [values for values, _ in self.ragged.values()],
            f"{prefix}ragged_split_types": [splits for _, splits in self.ragged.values()],
        }

    def assemble(
        self, sparse: Sequence[Any], dense: Sequence[Any], ragged: Sequence[Any]
    ) -> dict[str, Any]:
        parsed = dict(zip(self.sparse, map(SparseTensor, *sparse), strict=True))
        parsed |= dict(zip(self.dense, dense, strict=True))
        parsed |= dict(zip(self.ragged, ragged, strict=True))
        # TensorFlow's order, which shows in `tf.stack(list(result.values()))`.
        keys = [key for key in [*parsed, *sorted(self.features)] if key in self.features]
        return {key: _assembled(key, self.features[key], parsed) for key in dict.fromkeys(keys)}


def _assembled(key: str, feature: Any, parsed: dict[str, Any]) -> Any:
    if isinstance(feature, RaggedFeature):
        return _partitioned(parsed[feature.value_key or key], feature, parsed)
    if not isinstance(feature, SparseFeature):
        return parsed[key]
    values = parsed[feature.value_key]
    columns = [parsed[each].values[:, None] for each in tf.nest.flatten(feature.index_key)]
    shape = tf.concat([values.dense_shape[:-1], np.ravel(feature.size).astype(np.int64)], 0)
    result = SparseTensor(tf.concat([values.indices[:, :-1], *columns], 1), values.values, shape)
    return result if feature.already_sorted else tf.sparse.reorder(result)


def _partitioned(x: Any, feature: RaggedFeature, parsed: dict[str, Any]) -> Any:
    """`x` has the values of one example, or a row of them for each example or step."""
    if not feature.partitions:
        return x
    dtype = feature.row_splits_dtype

    def as_matrix(each: Any) -> RaggedTensor:
        if not isinstance(each, RaggedTensor):
            return RaggedTensor.from_tensor(each[None], row_splits_dtype=dtype)
        return each.values if each.ragged_rank > 1 else each

    values, counts = as_matrix(x).values, as_matrix(x).row_lengths()
    for kind in reversed(feature.partitions):
        if isinstance(kind, _Partition):
            lengths = _row_lengths(kind, tf.cast(as_matrix(parsed[kind.key]), dtype), counts)
            values = RaggedTensor.from_row_lengths(
                values, lengths.values, validate=feature.validate
            )
            counts = lengths.row_lengths()
            continue
        counts //= kind.length
        if isinstance(values, RaggedTensor):
            values = RaggedTensor.from_uniform_row_length(values, kind.length)
        else:
            values = tf.reshape(values, [-1, kind.length, *values.shape[1:]])
    if not isinstance(x, RaggedTensor):
        return values
    rows = RaggedTensor.from_row_lengths(values, counts, validate=feature.validate)
    return x.with_values(rows) if x.ragged_rank > 1 else rows


def _names(names: Any) -> Any:
    return to_tensor([] if names is None else names, dtypes.string)


def _batched(serialized: Any, values: Sequence[Any], splits: Sequence[Any]) -> Sequence[Any]:
    return values if serialized.shape.rank == 0 else list(map(RaggedTensor, values, splits))


def parse_example(
    serialized: Any, features: Any, example_names: Any = None, name: str | None = None
) -> Any:
    """A tensor for each feature, from one serialized `Example` or a vector of them."""
    if not features:
        raise ValueError("features must name at least one feature")
    request, serialized = _Request(features), to_tensor(serialized, dtypes.string)
    *sparse, dense, values, splits = ops.ParseExampleV2(
        serialized,
        _names(example_names),
        *request.keys(),
        request.defaults(),
        num_sparse=len(request.sparse),
        **request.attrs(""),
        name=name,
    )
    return request.assemble(sparse, dense, _batched(serialized, values, splits))


def _scalar(serialized: Any) -> Any:
    x = to_tensor(serialized, dtypes.string)
    x.shape.assert_has_rank(0)
    return x if x.shape.rank == 0 else tf.ensure_shape(x, [])


def parse_single_example(
    serialized: Any, features: Any, example_names: Any = None, name: str | None = None
) -> Any:
    """`parse_example` for one `Example`."""
    return parse_example(_scalar(serialized), features, example_names, name)


def parse_sequence_example(
    serialized: Any,
    context_features: Any = None,
    sequence_features: Any = None,
    example_names: Any = None,
    name: str | None = None,
) -> Any:
    """The context, the feature lists, and the length of each dense list."""
    if not (context_features or sequence_features):
        raise ValueError("context_features or sequence_features must name a feature")
    context, lists = _Request(context_features or {}), _Request(sequence_features or {})
    serialized = to_tensor(serialized, dtypes.string)
    optional = to_tensor([feature.allow_missing for feature in lists.dense.values()], dtypes.bool)
    parts = ops.ParseSequenceExampleV2(
        serialized,
        _names(example_names),
        *context.keys(),
        *lists.keys(),
        optional,
        context.defaults(),
        Ncontext_sparse=len(context.sparse),
        Nfeature_list_sparse=len(lists.sparse),
        Nfeature_list_dense=len(lists.dense),
        feature_list_dense_types=[feature.dtype for feature in lists.dense.values()],
        **context.attrs("context_"),
        **lists.attrs("feature_list_"),
        name=name,
    )
    *sparse, dense, lengths, values, outer, inner = parts[6:]
    steps = _batched(serialized, list(map(RaggedTensor, values, inner)), outer)
    return (
        context.assemble(parts[:3], parts[3], _batched(serialized, parts[4], parts[5])),
        lists.assemble(sparse, dense, steps),
        dict(zip(lists.dense, lengths, strict=True)),
    )


def parse_single_sequence_example(
    serialized: Any,
    context_features: Any = None,
    sequence_features: Any = None,
    example_name: Any = None,
    name: str | None = None,
) -> Any:
    """The context and the feature lists of one `SequenceExample`."""
    return parse_sequence_example(
        _scalar(serialized), context_features, sequence_features, example_name, name
    )[:2]
