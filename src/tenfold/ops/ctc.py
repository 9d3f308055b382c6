"""Decoders for connectionist temporal classification."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.compiler.native import native
from tenfold.compiler.sharing import joined
from tenfold.core.attributes import one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _heaps as heaps
from tenfold.ops._heaps import Heap
from tenfold.prims import ShapeError

TYPES = one_of(dtypes.float32, dtypes.float64).default(dtypes.float32)
_SIGNATURE = (
    "inputs: T, sequence_length: int32 -> decoded_indices: {0}int64, decoded_values: {0}int64, "
    "decoded_shape: {0}int64, log_probability: T"
)


def check_steps(
    logits: np.ndarray,
    lengths: np.ndarray,
    misfit: Callable[[str], Exception] = errors.FailedPreconditionError.of,
) -> None:
    if logits.ndim != 3 or 0 in logits.shape[::2] or lengths.ndim != 1:
        raise ShapeError(
            f"inputs {list(logits.shape)} must be [time, batch, classes] with some steps and "
            f"classes, and sequence_length {list(lengths.shape)} a vector"
        )
    if len(lengths) != logits.shape[1] or (lengths > len(logits)).any():
        raise misfit(
            f"sequence_length must hold {logits.shape[1]} lengths of at most {len(logits)}, "
            f"but is {lengths.tolist()}"
        )


def _sparse(values: np.ndarray, counts: np.ndarray) -> tuple[Any, Any, Any]:
    """Rows of these lengths as a sparse tensor."""
    width = counts.max(initial=0)
    return np.argwhere(np.arange(width) < counts[:, None]), values, (len(counts), width)


@host_op(
    "CTCGreedyDecoder",
    _SIGNATURE.format(""),
    shaped="?b? -> ?2 ? 2 b?",
    T=TYPES,
    merge_repeated=False,
    blank_index=-1,
)
def greedy(
    logits: np.ndarray, lengths: np.ndarray, *, merge_repeated: bool, blank_index: int
) -> Any:
    check_steps(logits, lengths)
    steps, _, classes = logits.shape
    if not -classes <= blank_index < classes:
        raise ShapeError(f"blank_index {blank_index} is not in [{-classes}, {classes})")
    best, inside = joined(partial(np.argmax, axis=2), logits).T, np.arange(steps) < lengths[:, None]
    kept = inside & (best != blank_index % classes)
    if merge_repeated:
        kept[:, 1:] &= best[:, 1:] != best[:, :-1]
    peaks = np.take_along_axis(logits, best.T[..., None], 2)[..., 0]
    cost = -peaks.T.sum(1, where=inside, keepdims=True)
    return *_sparse(best[kept], kept.sum(1)), cost


def log_softmax(logits: np.ndarray) -> np.ndarray:
    logs = np.subtract(logits, logits.max(-1, keepdims=True), dtype=float, order="C")
    logs -= np.log(np.exp(logs).sum(-1, keepdims=True))
    return logs


def log_sum(a: float, b: float) -> float:
    high, low = max(a, b), min(b, a)
    return high + math.log1p(math.exp(low - high)) if low != -math.inf else high


# The search keeps label sequences as the nodes of a tree, in which 0 is the empty one. Each has a
# row of links, and a row of log probabilities: in all, and of ending with a blank and with a label.
Tree = tuple[Any, Any]
_PARENT, _LAST, _CHILD, _SIBLING, _IN_BEAM = range(5)
_TOTAL, _BLANK, _LABEL = range(3)
# The heap has the worst on top, so it holds negated probabilities and negated numbers. A number is
# a place in the beam, or the beam's width plus that of an extension, or this for a free place.
_FREE = 1 << 62


def _before(tree: Tree, node: int, label: int) -> float:
    """How likely the node is, in a state from which `label` extends it. A repeat needs a blank."""
    links, odds = tree
    return odds[node, _BLANK if node and label == links[node, _LAST] else _TOTAL]


def _carry(tree: Tree, beam: Any, heap: Heap, logs: Any) -> None:
    """Fills the heap with the beam's sequences as they are, one step later."""
    (links, odds), (keys, items) = tree, heap
    for place in range(len(keys)):
        keys[place], items[place] = math.inf, -_FREE
    for place in range(len(beam)):
        node = beam[place]
        parent, label = links[node, _PARENT], links[node, _LAST]
        if node and links[parent, _IN_BEAM]:
            odds[node, _LABEL] = log_sum(odds[node, _LABEL], _before(tree, parent, label))
        odds[node, _LABEL] += logs[label]
        keys[place] = -log_sum(odds[node, _TOTAL] + logs[len(logs) - 1], odds[node, _LABEL])
        items[place] = -place
    heaps.arrange(heap, len(keys))


def _extend(tree: Tree, beam: Any, place: int, heap: Heap, logs: Any, children: Any) -> None:
    """Each extension that is good enough displaces the worst, which then is not extended."""
    (links, odds), (keys, items), node = tree, heap, beam[place]
    child = links[node, _CHILD]
    while child:
        children[links[child, _LAST]], child = child, links[child, _SIBLING]
    for label in range(len(logs) - 1):
        child = children[label]
        if child and links[child, _PARENT] == node:
            if links[child, _IN_BEAM]:
                continue
            odds[child, _TOTAL] = -math.inf
        key = -(_before(tree, node, label) + logs[label])
        if key < keys[0]:
            if -items[0] < len(beam):
                links[beam[-items[0]], _IN_BEAM] = 0
            heaps.sink(heap, len(keys), key, -(len(keys) + place * len(logs) + label))


def _child(links: Any, parent: int, label: int, unused: int) -> int:
    """The node for an extension, which is the `unused` one if it has none."""
    child = links[parent, _CHILD]
    while child and links[child, _LAST] != label:
        child = links[child, _SIBLING]
    if child:
        return child
    links[unused, _PARENT], links[unused, _LAST] = parent, label
    links[unused, _SIBLING], links[parent, _CHILD] = links[parent, _CHILD], unused
    return unused


@native
def _search(logs: Any, links: Any, odds: Any, beam: Any, keys: Any, items: Any, known: Any) -> int:
    """Fills `beam` with the likeliest nodes, best first, and counts them. Blank is last."""
    tree, heap, (steps, classes), width = (links, odds), (keys, items), logs.shape, len(beam)
    count = nodes = links[0, _IN_BEAM] = 1
    odds[0, _LABEL] = -math.inf
    for step in range(steps):
        _carry(tree, beam[:count], heap, logs[step])
        for place in range(count):
            if -odds[beam[place], _TOTAL] < keys[0]:
                _extend(tree, beam[:count], place, heap, logs[step], known)
        for place in range(width):
            heaps.pop(heap, width - place)
        count = 0
        while count < width and items[count] != -_FREE:
            number, total = -items[count], -keys[count]
            if number < width:
                node = beam[number]
                odds[node, _BLANK] = odds[node, _TOTAL] + logs[step, classes - 1]
            else:
                number -= width
                node = _child(links, beam[number // classes], number % classes, nodes)
                odds[node, _BLANK], odds[node, _LABEL] = -math.inf, total
                nodes += node == nodes
            odds[node, _TOTAL], links[node, _IN_BEAM], items[count] = total, 1, node
            count += 1
        beam[:count] = items[:count]
    return count


def _best_paths(logs: np.ndarray, width: int, count: int, merge: bool) -> list[tuple[Any, Any]]:
    """The labels and the log probabilities of up to `count` sequences."""
    steps, classes = logs.shape
    width = min(width, classes ** min(steps, 64))  # there are no more sequences
    links, odds = np.zeros((steps * width + 1, 5), np.int64), np.zeros((steps * width + 1, 3))
    beam, known = np.zeros(width, np.int64), np.zeros(classes, np.int64)
    heap, work = (np.empty(width), np.empty(width, np.int64)), steps * width * (classes + 20)
    found, cells, paths = _search(logs, links, odds, beam, *heap, known, steps=work), links.data, []
    for node in beam[: min(found, count)].tolist():
        labels, total = list[int](), odds[node, _TOTAL]
        while node:
            if not (merge and labels and labels[-1] == cells[node, _LAST]):
                labels.append(cells[node, _LAST])
            node = cells[node, _PARENT]
        paths.append((labels[::-1], total))
    return paths


@host_op(
    "CTCBeamSearchDecoder",
    _SIGNATURE.format("top_paths*"),
    shaped="?b? -> ?2 ? 2 b?",
    T=TYPES,
    beam_width=int,
    merge_repeated=True,
)
def beam_search(
    logits: np.ndarray,
    lengths: np.ndarray,
    *,
    beam_width: int,
    top_paths: int,
    merge_repeated: bool,
) -> Any:
    check_steps(logits, lengths)
    if not 1 <= top_paths <= beam_width:
        raise ShapeError(f"top_paths is {top_paths}, but must be in [1, beam_width = {beam_width}]")
    logs = log_softmax(logits.swapaxes(0, 1))
    found, scores = [], np.empty((len(lengths), top_paths))
    for item, length in enumerate(lengths.tolist()):
        paths = _best_paths(logs[item, : max(length, 0)], beam_width, top_paths, merge_repeated)
        if len(paths) < top_paths:
            raise ShapeError(f"top_paths is {top_paths}, but item {item} has only {len(paths)}")
        labels, scores[item] = zip(*paths, strict=True)
        found.append(labels)
    decoded = []
    for rank in range(top_paths):
        rows = [paths[rank] for paths in found]
        values = np.array([label for row in rows for label in row], np.int64)
        decoded.append(_sparse(values, np.array(list(map(len, rows)), np.int64)))
    return *zip(*decoded, strict=True), scores


not_differentiable("CTCBeamSearchDecoder CTCGreedyDecoder")
