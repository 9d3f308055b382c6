"""Embedding lookups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor, SparseTensor
from tenfold.frontend.dimensions import sizes_of


class DealtShards(list[Any]):
    """Shards that take the rows in turn. In a plain list, each holds one run of rows."""


def _gather_sharded(shards: Sequence[Any], ids: Any) -> Any:
    flat, count = tf.reshape(ids, [-1]), len(shards)
    if isinstance(shards, DealtShards):
        homes, within = tf.cast(flat % count, dtypes.int32), flat // count
    else:
        starts = tf.cumsum(tf.cast([tf.shape(x)[0] for x in shards], ids.dtype), exclusive=True)
        homes = tf.searchsorted(starts[1:], flat, "right")
        within = flat - tf.gather(starts, homes)
    rows = tf.dynamic_partition(within, homes, count)
    places = tf.dynamic_partition(tf.range(tf.size(flat)), homes, count)
    found = tf.dynamic_stitch(places, list(map(tf.gather, shards, rows)))
    return tf.reshape(found, tf.concat([tf.shape(ids), tf.shape(found)[1:]], 0))


def embedding_lookup(params: Any, ids: Any, max_norm: Any = None, name: str | None = None) -> Any:
    """The rows of `params`, or of a list of its shards, each clipped to the norm `max_norm`."""
    if isinstance(ids, RaggedTensor):
        return ids.with_flat_values(embedding_lookup(params, ids.flat_values, max_norm))
    shards = params if isinstance(params, list) else [params]
    if params is None or not shards:
        raise ValueError("params must hold at least one tensor")
    ids = to_tensor(ids)
    rows = _gather_sharded(shards, ids) if shards[1:] else tf.gather(shards[0], ids, name=name)
    if max_norm is None:
        return rows
    return tf.clip_by_norm(rows, max_norm, list(range(len(ids.shape), len(rows.shape))))


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    combiner: Any = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Any:
    """Combines the embeddings of each row of ids, by "sum", "mean" (the default) or "sqrtn"."""
    if not isinstance(sp_ids, SparseTensor | RaggedTensor):
        raise TypeError(f"sp_ids must be sparse or ragged, not {type(sp_ids).__name__}")
    if (combiner := combiner or "mean") not in ("mean", "sqrtn", "sum"):
        raise ValueError(f"combiner must be 'mean', 'sqrtn' or 'sum', not {combiner!r}")
    owners = sp_ids.value_rowids() if isinstance(sp_ids, RaggedTensor) else sp_ids.indices[:, 0]
    ids, places = tf.unique(sp_ids.values)
    rows = tf.gather(embedding_lookup(params, ids, max_norm), places)
    weights = tf.ones_like(places) if sp_weights is None else sp_weights.values
    weights = tf.reshape(tf.cast(weights, rows.dtype), [-1] + [1] * (len(rows.shape) - 1))
    total = ops.SegmentSum(rows * weights, owners)
    if combiner == "sum":
        return total
    if combiner == "mean":
        return ops.DivNoNan(total, ops.SegmentSum(weights, owners), name=name)
    return ops.DivNoNan(total, ops.Sqrt(ops.SegmentSum(weights * weights, owners)), name=name)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str = "mean",
    default_id: Any = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Any:
    """`embedding_lookup_sparse` that skips negative ids. Empty rows get `default_id` or zeros."""
    ids = sparse_ids.to_sparse() if isinstance(sparse_ids, RaggedTensor) else sparse_ids
    outer = ids.dense_shape[:-1]
    ids = tf.sparse.reshape(ids, [tf.reduce_prod(outer), ids.dense_shape[-1]])
    valid, weights = ids.values >= 0, None
    if sparse_weights is not None:
        weights = ids.with_values(getattr(sparse_weights, "flat_values", sparse_weights.values))
        if combiner != "sum":
            valid &= weights.values > 0
        weights, _ = tf.sparse.fill_empty_rows(tf.sparse.retain(weights, valid), 1)
    ids, empty = tf.sparse.fill_empty_rows(tf.sparse.retain(ids, valid), default_id or 0)
    rows = embedding_lookup_sparse(embedding_weights, ids, weights, combiner, max_norm)
    if default_id is None:
        rows = ops.Select(empty, tf.zeros_like(rows), rows)
    return tf.reshape(rows, tf.concat([tf.cast(outer, dtypes.int32), sizes_of(rows)[1:]], 0), name)
