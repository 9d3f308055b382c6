"""Losses over many classes, estimated from a sample of them."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.api._wrappers import named
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.seeds import seed_attrs


def _sampler(function: str, op: str, odds: str) -> Any:
    def call(
        true_classes: Any,
        num_true: Any,
        num_sampled: Any,
        unique: Any,
        range_max: Any,
        seed: Any = None,
        name: str | None = None,
    ) -> Any:
        return getattr(ops, op)(
            true_classes,
            num_true=num_true,
            num_sampled=num_sampled,
            unique=unique,
            range_max=range_max,
            **seed_attrs(seed),
            name=name,
        )

    doc = f"Classes that are {odds}, and the expected counts of true and sampled ones."
    return named(call, function, doc)


uniform_candidate_sampler = _sampler(
    "uniform_candidate_sampler", "UniformCandidateSampler", "equally likely"
)
log_uniform_candidate_sampler = _sampler(
    "log_uniform_candidate_sampler", "LogUniformCandidateSampler", "likely by Zipf's law"
)


def _logits(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: Any,
    num_classes: Any,
    num_true: Any,
    sample: Any,
    remove_hits: bool,
    seed: Any = None,
) -> tuple[Any, Any]:
    """The labels and logits of each row's true classes, followed by those of the sample."""
    labels, inputs = tf.cast(labels, dtypes.int64), to_tensor(inputs)
    if sample is None:
        sample = log_uniform_candidate_sampler(
            labels, num_true, num_sampled, True, num_classes, seed
        )
    classes = tf.cast(sample[0], dtypes.int64)

    def rows(table: Any, ids: Any) -> Any:
        return tf.cast(tf.nn.embedding_lookup(table, ids), inputs.dtype)

    true = tf.reduce_sum(inputs[:, None] * rows(weights, labels), -1) + rows(biases, labels)
    sampled = tf.matmul(inputs, rows(weights, classes), transpose_b=True) + rows(biases, classes)
    if remove_hits:
        hits = tf.reduce_any(tf.equal(labels[..., None], classes), 1)
        sampled += tf.cast(hits, inputs.dtype) * inputs.dtype.min
    parts = [
        x - ops.Log(tf.cast(ops.StopGradient(count), x.dtype))
        for x, count in ((true, sample[1]), (sampled, sample[2]))
    ]
    return tf.concat([tf.ones_like(true) / num_true, tf.zeros_like(sampled)], 1), tf.concat(
        parts, 1
    )


def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: Any,
    num_classes: Any,
    num_true: Any = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    name: str | None = "nce_loss",
) -> Any:
    """The loss of telling each row's true classes from sampled ones."""
    pair = _logits(
        weights,
        biases,
        labels,
        inputs,
        num_sampled,
        num_classes,
        num_true,
        sampled_values,
        remove_accidental_hits,
    )
    return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(*pair), 1, name=name)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: Any,
    num_classes: Any,
    num_true: Any = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    seed: Any = None,
    name: str | None = "sampled_softmax_loss",
) -> Any:
    """The softmax cross entropy over each row's true classes and sampled ones."""
    pair = _logits(
        weights,
        biases,
        labels,
        inputs,
        num_sampled,
        num_classes,
        num_true,
        sampled_values,
        remove_accidental_hits,
        seed,
    )
    return tf.nn.softmax_cross_entropy_with_logits(*pair, name=name)
