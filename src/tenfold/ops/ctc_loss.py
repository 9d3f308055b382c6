"""The loss of connectionist temporal classification, and its gradient."""

import math
from typing import Any

import numpy as np

from tenfold.compiler.native import native
from tenfold.compiler.sharing import in_parts
from tenfold.core.calling import ops
from tenfold.core.gradients import Call
from tenfold.core.registry import host_op
from tenfold.ops._gradients import Tensor, gradient_of_input
from tenfold.ops.ctc import TYPES, check_steps, log_softmax, log_sum
from tenfold.prims import ShapeError


def _targets(rows: np.ndarray, labels: np.ndarray, blank: int, collapse: bool) -> np.ndarray:
    """Which labels count. One that is blank or higher ends its row."""
    continues, real = rows[1:] == rows[:-1], labels < blank
    if (labels < 0).any() or (real[1:] & continues & ~real[:-1]).any():
        raise ShapeError(f"labels must be in [0, {blank}), except for padding at the end of a row")
    if collapse:
        real[1:] &= ~(continues & (labels[1:] == labels[:-1]))
    return real


def _walk(paths: Any, logs: Any, states: Any, merge: bool, direction: int) -> None:
    """The log probability of reaching and emitting each state at each step, from either end.

    The even states are blanks. A path stays, moves on, or skips the blank between two labels.
    """
    length, size = len(logs), len(states)
    for step in range(length):
        time = step if direction > 0 else length - 1 - step
        for place in range(size):
            state, odds = place if direction > 0 else size - 1 - place, -math.inf
            if step == 0 and place < 2:
                odds = 0.0
            elif size - 2 * (length - step) <= place < 2 * step + 2:
                before, is_label = paths[time - direction], place % 2
                if merge or not is_label:
                    odds = before[state]
                if place:
                    odds = log_sum(odds, before[state - direction])
                other = state - 2 * direction
                if is_label and place > 1 and not (merge and states[state] == states[other]):
                    odds = log_sum(odds, before[other])
            paths[time, state] = odds + logs[time, states[state]]


@native
def _align(logs: Any, gradient: Any, states: Any, merge: bool, paths: Any, loss: Any) -> None:
    """Takes from `gradient` the share of the paths that emit each class at each step."""
    for side in range(2):
        _walk(paths[side], logs, states, merge, 1 - 2 * side)
    total = log_sum(paths[1, 0, 0], paths[1, 0, 1] if len(states) > 1 else -math.inf)
    loss[0] = -total
    for time in range(len(logs)):
        for state in range(len(states)):
            through, label = paths[0, time, state] + paths[1, time, state], states[state]
            if through > -math.inf:
                gradient[time, label] -= math.exp(min(through - logs[time, label] - total, 0))


@host_op(
    "CTCLoss",
    "inputs: T, labels_indices: int64, labels_values: int32, sequence_length: int32"
    " -> loss: T, gradient: T",
    shaped="tbc -> b tbc",
    T=TYPES,
    preprocess_collapse_repeated=False,
    ctc_merge_repeated=True,
    ignore_longer_outputs_than_inputs=False,
)
def loss(
    logits: np.ndarray,
    indices: np.ndarray,
    labels: np.ndarray,
    lengths: np.ndarray,
    *,
    preprocess_collapse_repeated: bool,
    ctc_merge_repeated: bool,
    ignore_longer_outputs_than_inputs: bool,
) -> Any:
    check_steps(logits, lengths, ShapeError)
    _, batch, classes = logits.shape
    if labels.ndim != 1 or indices.shape != (len(labels), 2):
        raise ShapeError(f"labels_indices {list(indices.shape)} must hold a pair for each label")
    rows = indices[:, 0]
    if (np.diff(np.concatenate([[0], rows, [batch - 1]])) < 0).any() or (lengths < 0).any():
        raise ShapeError(f"labels must be in order of their {batch} rows, and no length negative")
    given = np.bincount(rows, minlength=batch)
    if not given.all():
        raise ShapeError(f"each item needs a label, but item {given.argmin()} has none")
    too_long = given > lengths
    if too_long.any() and not ignore_longer_outputs_than_inputs:
        item = int(too_long.argmax())
        raise ShapeError(f"item {item} has {given[item]} labels, but only {lengths[item]} steps")
    kept = _targets(rows, labels, classes - 1, preprocess_collapse_repeated)
    ends = [0, *np.bincount(rows[kept], minlength=batch).cumsum().tolist()]
    states = np.full(2 * ends[-1] + 1, classes - 1)
    states[1::2] = labels[kept]
    losses, gradient = np.zeros(batch), np.empty_like(logits)
    steps = np.where(too_long, 0, lengths).tolist()

    def fill(part: np.ndarray, items: range) -> None:
        logs = log_softmax(part)
        for item, own_logs, slopes in zip(items, logs, np.exp(logs), strict=True):
            slopes[steps[item] :] = 0
            if length := steps[item]:
                own = states[2 * ends[item] : 2 * ends[item + 1] + 1]
                paths = np.empty((2, length, len(own)))
                inputs = own_logs[:length], slopes, own, ctc_merge_repeated
                _align(*inputs, paths, losses[item:], steps=paths.size * (batch - item))
            gradient[:, item] = slopes

    in_parts(fill, logits.swapaxes(0, 1), range(batch), weight=8)
    return losses, gradient


@gradient_of_input("CTCLoss")
def _loss_gradient(call: Call, g: Tensor, _: Tensor) -> Tensor:
    message = "CTCLoss has no second derivative"
    return ops.ExpandDims(g, -1) * ops.PreventGradient(call.outputs[1], message=message)
