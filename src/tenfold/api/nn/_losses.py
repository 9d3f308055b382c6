"""Losses."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.api._wrappers import elementwise, plain
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.dimensions import size_of, sizes_of
from tenfold.strategies.modes import replica_count

l2_loss = plain("L2Loss", "l2_loss(t)", "Half the sum of squares.")


def _alike(labels: Any, logits: Any) -> tuple[Any, Any]:
    if labels is None or logits is None:
        raise ValueError("both labels and logits must be given")
    labels, logits = to_tensor(labels), to_tensor(logits)
    if not labels.shape.is_compatible_with(logits.shape):
        raise ValueError(
            f"labels {labels.shape} and logits {logits.shape} must have the same shape"
        )
    return labels, logits


@elementwise
def sigmoid_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, name: str | None = None
) -> Any:
    """The cross entropy of each label with the sigmoid of its logit."""
    labels, x = _alike(labels, logits)
    # Selections, unlike relu and abs, give the right gradient at zero.
    zeros, positive = ops.ZerosLike(x), x >= 0
    tail = ops.Log1p(ops.Exp(ops.SelectV2(positive, -x, x)))
    return ops.AddV2(
        ops.SelectV2(positive, x, zeros) - x * labels, tail, name=name or "logistic_loss"
    )


def weighted_cross_entropy_with_logits(
    labels: Any, logits: Any, pos_weight: Any, name: str | None = None
) -> Any:
    """`sigmoid_cross_entropy_with_logits`, with positive labels weighted by `pos_weight`."""
    labels, x = _alike(labels, logits)
    weight = 1 + (to_tensor(pos_weight, hint=x.dtype) - 1) * labels
    tail = ops.Log1p(ops.Exp(-ops.Abs(x))) + ops.Relu(-x)
    return ops.AddV2((1 - labels) * x, weight * tail, name=name or "logistic_loss")


def log_poisson_loss(
    targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None
) -> Any:
    """The negative log likelihood of counts, given the logarithms of their rates."""
    counts, x = _alike(targets, log_input)
    loss = ops.Exp(x) - x * counts
    if not compute_full_loss:
        return loss
    stirling = counts * ops.Log(counts) - counts + 0.5 * ops.Log(2 * math.pi * counts)
    return loss + tf.where((counts >= 0) & (counts <= 1), ops.ZerosLike(loss), stirling)


def _as_matrix(x: Any) -> Any:
    return x if x.shape.rank == 2 else ops.Reshape(x, [-1, size_of(x, -1)])


def _per_row(op: Any, logits: Any, labels: Any, name: Any) -> Any:
    """Runs a loss of matrices on logits of any rank."""
    if logits.shape.rank == 2:
        return op(logits, labels, name=name)[0]
    shape = tf.shape(logits)[:-1] if logits.shape.rank is None else sizes_of(logits)[:-1]
    return ops.Reshape(op(_as_matrix(logits), labels)[0], to_tensor(shape, dtypes.int32), name=name)


def softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, axis: Any = -1, name: str | None = None
) -> Any:
    """The cross entropy of distributions with the softmax of `logits` along `axis`."""
    logits = to_tensor(logits)
    if (dtype := logits.dtype) in (dtypes.float16, dtypes.bfloat16):
        wide = tf.cast(logits, dtypes.float32)
        return tf.cast(softmax_cross_entropy_with_logits(labels, wide, axis), dtype, name)
    labels = tf.cast(to_tensor(labels, hint=dtype), dtype)
    if axis != -1:
        perm = list(range(len(sizes_of(logits))))
        perm.append(perm.pop(axis))
        logits, labels = ops.Transpose(logits, perm), ops.Transpose(labels, perm)
    return _per_row(ops.SoftmaxCrossEntropyWithLogits, logits, _as_matrix(labels), name)


def sparse_softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, name: str | None = None
) -> Any:
    """The cross entropy of class numbers with the softmax of `logits`."""
    labels, logits = to_tensor(labels), to_tensor(logits)
    if (shape := logits.shape).rank == 0 or not labels.shape.is_compatible_with(shape[:-1]):
        raise ValueError(
            f"labels {labels.shape} must have the shape of logits {shape} without its last axis"
        )
    if logits.dtype is dtypes.float16:
        wide = tf.cast(logits, dtypes.float32)
        return tf.cast(sparse_softmax_cross_entropy_with_logits(labels, wide), logits.dtype, name)
    flat = labels if labels.shape.rank == 1 else ops.Reshape(labels, [-1])
    return _per_row(ops.SparseSoftmaxCrossEntropyWithLogits, logits, flat, name)


def compute_average_loss(
    per_example_loss: Any, sample_weight: Any = None, global_batch_size: Any = None
) -> Any:
    """The weighted sum of the losses, divided by the size of the batch."""
    losses = to_tensor(per_example_loss)
    if sample_weight is not None:
        weights = tf.cast(sample_weight, losses.dtype)
        if weights.shape.rank and losses.shape.rank:
            if (extra := weights.shape.rank - losses.shape.rank) == 1:
                weights = tf.squeeze(weights, -1)
            elif extra == -1:
                weights = weights[..., None]
        losses = losses * weights
    count = size_of(losses, 0) * replica_count() if global_batch_size is None else global_batch_size
    return ops.DivNoNan(tf.reduce_sum(losses), tf.cast(count, losses.dtype))


def scale_regularization_loss(regularization_loss: Any) -> Any:
    """The sum of the losses, as the share of one replica."""
    return tf.reduce_sum(regularization_loss) / replica_count()
