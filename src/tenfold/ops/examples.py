"""Parsing `Example` and `SequenceExample` messages. The ops differ in how they take keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import INDEX, Attr, empty_list, one_of
from tenfold.core.registry import host_op
from tenfold.ops._examples import FeatureLists, Features, Keys, Types
from tenfold.ops._operands import require_rank

Arrays = list[np.ndarray]
Shapes = Sequence[TensorShape]

_TYPES = one_of(dtypes.float32, dtypes.int64, dtypes.string).listed()
_EXAMPLE: dict[str, Any] = {
    "sparse_types": _TYPES,
    "Tdense": _TYPES,
    "dense_shapes": list[TensorShape],
}


def _optional(attr: Attr, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), attr.listed().default([]))


_SEQUENCE: dict[str, Any] = {
    **dict.fromkeys(["Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense"], 0),
    **_optional(_TYPES, "context_sparse_types Tcontext_dense"),
    **_optional(_TYPES, "feature_list_sparse_types feature_list_dense_types"),
    **_optional(empty_list(TensorShape), "context_dense_shapes feature_list_dense_shapes"),
}


def _sparse_outputs(prefix: str, count: str) -> str:
    name = f"{prefix}sparse"
    return (
        f"{name}_indices: {count}*int64, {name}_values: *{name}_types, {name}_shapes: {count}*int64"
    )


_CONTEXT = (
    _sparse_outputs("context_", "Ncontext_sparse") + ", context_dense_values: *Tcontext_dense"
)
_LISTS = (
    _sparse_outputs("feature_list_", "Nfeature_list_sparse")
    + ", feature_list_dense_values: *feature_list_dense_types"
)
_LENGTHS = "feature_list_dense_lengths: Nfeature_list_dense*int64"


def _keys(keys: np.ndarray | Arrays) -> list[str]:
    """From a vector, or from a list of scalars."""
    items = [key.item() for key in keys] if isinstance(keys, list) else keys.ravel().tolist()
    return [key.decode() for key in items]


def _examples(serialized: np.ndarray, names: np.ndarray | None = None) -> Features:
    if names is not None and names.size not in (0, serialized.size):
        raise ValueError(f"there are {names.size} names for {serialized.size} examples")
    return Features(serialized)


@host_op(
    "ParseExample",
    "serialized: string, names: string, sparse_keys: Nsparse*string, dense_keys: Ndense*string, "
    f"dense_defaults: *Tdense -> {_sparse_outputs('', 'Nsparse')}, dense_values: *Tdense",
    shaped="? ?",
    **_EXAMPLE,
)
def parse_example(
    serialized: np.ndarray,
    names: np.ndarray,
    sparse_keys: Arrays,
    dense_keys: Arrays,
    defaults: Arrays,
    *,
    sparse_types: Types,
    Tdense: Types,
    dense_shapes: Shapes,
) -> tuple[Arrays, ...]:
    require_rank(serialized, 1, "serialized")
    features = _examples(serialized, names)
    dense = features.dense(_keys(dense_keys), Tdense, dense_shapes, defaults)
    return *features.sparse(_keys(sparse_keys), sparse_types), dense


@host_op(
    "ParseExampleV2",
    "serialized: string, names: string, sparse_keys: string, dense_keys: string, "
    f"ragged_keys: string, dense_defaults: *Tdense -> {_sparse_outputs('', 'num_sparse')}, "
    "dense_values: *Tdense, ragged_values: *ragged_value_types, "
    "ragged_row_splits: *ragged_split_types",
    ragged_value_types=_TYPES,
    ragged_split_types=INDEX,
    **_EXAMPLE,
)
def parse_example_v2(
    serialized: np.ndarray,
    names: np.ndarray,
    sparse_keys: np.ndarray,
    dense_keys: np.ndarray,
    ragged_keys: np.ndarray,
    defaults: Arrays,
    *,
    sparse_types: Types,
    Tdense: Types,
    dense_shapes: Shapes,
    ragged_value_types: Types,
) -> tuple[Arrays, ...]:
    features = _examples(serialized, names)
    values, splits = features.ragged(_keys(ragged_keys), ragged_value_types)
    return (
        *features.sparse(_keys(sparse_keys), sparse_types),
        features.dense(_keys(dense_keys), Tdense, dense_shapes, defaults),
        values,
        splits if features.batched else [np.empty(0, np.int64)] * len(splits),
    )


@host_op(
    "ParseSingleExample",
    "serialized: string, dense_defaults: *Tdense "
    f"-> {_sparse_outputs('', 'num_sparse')}, dense_values: *Tdense",
    sparse_keys=list[str],
    dense_keys=list[str],
    **_EXAMPLE,
)
def parse_single_example(
    serialized: np.ndarray,
    defaults: Arrays,
    *,
    sparse_keys: Keys,
    dense_keys: Keys,
    sparse_types: Types,
    Tdense: Types,
    dense_shapes: Shapes,
) -> tuple[Arrays, ...]:
    require_rank(serialized, 0, "serialized")
    features = _examples(serialized)
    dense = features.dense(dense_keys, Tdense, dense_shapes, defaults)
    return *features.sparse(sparse_keys, sparse_types), dense


@host_op(
    "ParseSequenceExample",
    "serialized: string, debug_name: string, context_dense_defaults: *Tcontext_dense "
    f"-> {_CONTEXT}, {_LISTS}, {_LENGTHS}",
    feature_list_dense_missing_assumed_empty=list[str],
    context_sparse_keys=list[str],
    context_dense_keys=list[str],
    feature_list_sparse_keys=list[str],
    feature_list_dense_keys=list[str],
    Ncontext_dense=0,
    **_SEQUENCE,
)
def parse_sequence_example(
    serialized: np.ndarray,
    debug_name: np.ndarray,
    defaults: Arrays,
    *,
    feature_list_dense_missing_assumed_empty: Keys,
    context_sparse_keys: Keys,
    context_dense_keys: Keys,
    feature_list_sparse_keys: Keys,
    feature_list_dense_keys: Keys,
    context_sparse_types: Types,
    Tcontext_dense: Types,
    context_dense_shapes: Shapes,
    feature_list_sparse_types: Types,
    feature_list_dense_types: Types,
    feature_list_dense_shapes: Shapes,
) -> tuple[Arrays, ...]:
    features, lists = Features(serialized), FeatureLists(serialized)
    keys = feature_list_dense_keys
    optional = [key in feature_list_dense_missing_assumed_empty for key in keys]
    return (
        *features.sparse(context_sparse_keys, context_sparse_types),
        features.dense(context_dense_keys, Tcontext_dense, context_dense_shapes, defaults),
        *lists.sparse(feature_list_sparse_keys, feature_list_sparse_types),
        *lists.dense(keys, feature_list_dense_types, feature_list_dense_shapes, optional),
    )


@host_op(
    "ParseSingleSequenceExample",
    "serialized: string, feature_list_dense_missing_assumed_empty: string, "
    "context_sparse_keys: Ncontext_sparse*string, context_dense_keys: Ncontext_dense*string, "
    "feature_list_sparse_keys: Nfeature_list_sparse*string, "
    "feature_list_dense_keys: Nfeature_list_dense*string, "
    f"context_dense_defaults: *Tcontext_dense, debug_name: string -> {_CONTEXT}, {_LISTS}",
    Ncontext_dense=0,
    **_SEQUENCE,
)
def parse_single_sequence_example(
    serialized: np.ndarray,
    optional_keys: np.ndarray,
    sparse_keys: Arrays,
    dense_keys: Arrays,
    sparse_list_keys: Arrays,
    dense_list_keys: Arrays,
    defaults: Arrays,
    debug_name: np.ndarray,
    *,
    context_sparse_types: Types,
    Tcontext_dense: Types,
    context_dense_shapes: Shapes,
    feature_list_sparse_types: Types,
    feature_list_dense_types: Types,
    feature_list_dense_shapes: Shapes,
) -> tuple[Arrays, ...]:
    require_rank(serialized, 0, "serialized")
    features, lists = Features(serialized), FeatureLists(serialized)
    keys = _keys(dense_list_keys)
    optional = [key in _keys(optional_keys) for key in keys]
    return (
        *features.sparse(_keys(sparse_keys), context_sparse_types),
        features.dense(_keys(dense_keys), Tcontext_dense, context_dense_shapes, defaults),
        *lists.sparse(_keys(sparse_list_keys), feature_list_sparse_types),
        lists.dense(keys, feature_list_dense_types, feature_list_dense_shapes, optional)[0],
    )


@host_op(
    "ParseSequenceExampleV2",
    "serialized: string, debug_name: string, context_sparse_keys: string, "
    "context_dense_keys: string, context_ragged_keys: string, feature_list_sparse_keys: string, "
    "feature_list_dense_keys: string, feature_list_ragged_keys: string, "
    "feature_list_dense_missing_assumed_empty: bool, context_dense_defaults: *Tcontext_dense "
    f"-> {_CONTEXT}, context_ragged_values: *context_ragged_value_types, "
    f"context_ragged_row_splits: *context_ragged_split_types, {_LISTS}, {_LENGTHS}, "
    "feature_list_ragged_values: *feature_list_ragged_value_types, "
    "feature_list_ragged_outer_splits: *feature_list_ragged_split_types, "
    "feature_list_ragged_inner_splits: *feature_list_ragged_split_types",
    **_optional(_TYPES, "context_ragged_value_types feature_list_ragged_value_types"),
    **_optional(INDEX, "context_ragged_split_types feature_list_ragged_split_types"),
    **_SEQUENCE,
)
def parse_sequence_example_v2(
    serialized: np.ndarray,
    debug_name: np.ndarray,
    sparse_keys: np.ndarray,
    dense_keys: np.ndarray,
    ragged_keys: np.ndarray,
    sparse_list_keys: np.ndarray,
    dense_list_keys: np.ndarray,
    ragged_list_keys: np.ndarray,
    optional: np.ndarray,
    defaults: Arrays,
    *,
    context_sparse_types: Types,
    Tcontext_dense: Types,
    context_dense_shapes: Shapes,
    context_ragged_value_types: Types,
    feature_list_sparse_types: Types,
    feature_list_dense_types: Types,
    feature_list_dense_shapes: Shapes,
    feature_list_ragged_value_types: Types,
) -> tuple[Arrays, ...]:
    features, lists = Features(serialized), FeatureLists(serialized)
    keys, may_lack = _keys(dense_list_keys), optional.ravel().tolist()
    return (
        *features.sparse(_keys(sparse_keys), context_sparse_types),
        features.dense(_keys(dense_keys), Tcontext_dense, context_dense_shapes, defaults),
        *features.ragged(_keys(ragged_keys), context_ragged_value_types),
        *lists.sparse(_keys(sparse_list_keys), feature_list_sparse_types),
        *lists.dense(keys, feature_list_dense_types, feature_list_dense_shapes, may_lack),
        *lists.ragged(_keys(ragged_list_keys), feature_list_ragged_value_types),
    )
