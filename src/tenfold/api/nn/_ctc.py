"""Connectionist temporal classification, and the distance by which it is judged."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import SparseTensor, sparse_parts
from tenfold.frontend.dimensions import size_of

_UNLIKELY = math.log(1e-307)  # finite, so that labels which cannot be aligned have a finite loss


def _dense_loss(logs: Any, blank: Any, labels: Any, label_length: Any, logit_length: Any) -> Any:
    """The forward recursion over states, of which the even ones are blanks and the odd labels.

    Unlike the op, it takes rows with no labels, with too many, or with blanks among them.
    """
    labels = tf.where(tf.sequence_mask(label_length, size_of(labels, 1)), labels, blank)
    places = tf.range(2 * size_of(labels, 1) + 1)
    spread = tf.gather(tf.pad(labels, [[0, 0], [0, 1]]), places // 2, axis=1)
    states = tf.where(places % 2 == 1, spread, blank)
    emitted = tf.gather(tf.transpose(logs, [1, 2, 0]), states, batch_dims=1)

    def shifted(x: Any, by: int, fill: Any) -> Any:
        return tf.pad(x, [[0, 0], [by, 0]], constant_values=fill)[:, :-by]

    may_skip = states != shifted(states, 2, blank)

    def advance(before: Any, step: Any) -> Any:
        time, emits = step
        skipping = tf.where(may_skip, shifted(before, 2, -math.inf), -math.inf)
        ways = tf.stack([before, shifted(before, 1, -math.inf), skipping])
        return tf.where(time < logit_length[:, None], tf.reduce_logsumexp(ways, 0) + emits, before)

    def allowing(mask: Any) -> Any:
        return tf.cast(~mask, logs.dtype) * _UNLIKELY

    start = tf.broadcast_to(allowing(places == 0), tf.shape(states))
    steps = tf.range(size_of(logs, 0)), tf.transpose(emitted, [2, 0, 1])
    last = tf.scan(advance, steps, start)[-1]
    beyond = 2 * label_length[:, None] - places
    return -tf.reduce_logsumexp(last + allowing((beyond == 0) | (beyond == 1)), 1)


def ctc_loss(
    labels: Any,
    logits: Any,
    label_length: Any,
    logit_length: Any,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: Any = None,
    name: str | None = None,
) -> Any:
    """The negative log probability of each row of labels, over all of its alignments."""
    is_sparse = isinstance(labels, SparseTensor)
    if is_sparse and blank_index is None:
        raise ValueError("sparse labels need blank_index")
    x = to_tensor(logits) if logits_time_major else tf.transpose(logits, [1, 0, 2])
    blank = (blank_index or 0) % size_of(x, 2)
    if not is_sparse:
        integers = (tf.cast(each, dtypes.int32) for each in (labels, label_length, logit_length))
        wide = x if x.dtype.size > 2 else tf.cast(x, dtypes.float32)
        return tf.cast(_dense_loss(tf.nn.log_softmax(wide), blank, *integers), x.dtype)
    places, classes = labels.indices, labels.values
    # The op takes the last class as the blank.
    x = tf.concat([x[..., :blank], x[..., blank + 1 :], x[..., blank : blank + 1]], 2)
    classes = tf.cast(classes, dtypes.int32)
    classes = tf.where(classes < blank, classes, classes - 1)
    return ops.CTCLoss(x, places, classes, tf.cast(logit_length, dtypes.int32), name=name)[0]


def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True, blank_index: Any = None
) -> Any:
    """The path of the likeliest class at each step, and the negative sum of its logits."""
    *path, score = ops.CTCGreedyDecoder(
        inputs,
        sequence_length,
        merge_repeated=merge_repeated,
        blank_index=-1 if blank_index is None else blank_index,
    )
    return [SparseTensor(*path)], score


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: Any = 100, top_paths: Any = 1
) -> Any:
    """The likeliest labellings that a beam search finds, and their log probabilities."""
    *paths, scores = ops.CTCBeamSearchDecoder(
        inputs, sequence_length, beam_width=beam_width, top_paths=top_paths, merge_repeated=False
    )
    return list(map(SparseTensor, *paths)), scores


def collapse_repeated(labels: Any, seq_length: Any, name: str | None = None) -> Any:
    """Each row with its runs of a label cut to one, and the new lengths."""
    labels, seq_length = to_tensor(labels), to_tensor(seq_length)
    changes = tf.not_equal(labels[:, 1:], labels[:, :-1])
    starts = tf.pad(changes, [[0, 0], [1, 0]], constant_values=True)
    rows = tf.ragged.boolean_mask(labels, starts & tf.sequence_mask(seq_length, size_of(labels, 1)))
    return rows.to_tensor(), tf.cast(rows.row_lengths(), seq_length.dtype)


def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance"
) -> Any:
    """The Levenshtein distances between the sequences along two sparse tensors' last axes."""
    parts = *sparse_parts(hypothesis), *sparse_parts(truth)
    return ops.EditDistance(*parts, normalize=normalize, name=name)
