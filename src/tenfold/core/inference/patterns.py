"""Shapes that are part of an op's signature: the ranks that it fixes, and what host ops return.

A pattern has a word for each input, `->`, and a word for each output. A word has a character for
each axis: a digit is that size, a letter is the same size wherever it occurs, and `?` is any size.
`*` is any number of axes, the same wherever it occurs. The word `-` is a scalar, and `_` or a
word that is left out is anything. One word stands for all the tensors of a list.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold.base import dtypes
from tenfold.base.shapes import TensorShape
from tenfold.core.inference.facts import ANY_SHAPE, Facts
from tenfold.core.inference.lowering import Lowering
from tenfold.core.registry import Attrs, Op

# The first input and the output have an axis for each row of the second.
_AXIS_A_ROW = {"Transpose", "ConjugateTranspose", "Tile", "Pad", "PadV2", "MirrorPad"}


def broadcasts(op: Op, attrs: Attrs) -> bool:
    """Whether the op has the signature of the elementwise ops of one or two tensors."""
    names = [] if op.is_plugin else [arg.name for arg in op.inputs + op.outputs]
    return names in (["x", "y"], ["x", "y", "z"]) and attrs.get("incompatible_shape_error", True)


def _pattern(op: Op, inputs: Sequence[Facts]) -> str:
    """The declared one, or one that depends on the ranks at hand."""
    name = op.name
    if name in _AXIS_A_ROW:
        rank = inputs[0].shape.rank if inputs[0].shape else inputs[1].shape[:1].num_elements()
        axes = "_" if rank is None or not (inputs[0].shape or inputs[1].shape.rank) else "?" * rank
        return f"{axes or '-'} -> {axes or '-'}"
    if name in ("SpaceToBatchND", "BatchToSpaceND") and (count := inputs[1].shape.num_elements()):
        return f"?{'?' * count}* -> ?{'?' * count}*"
    return op.shaped


def match(lowering: Lowering, inputs: Sequence[Facts]) -> tuple[list[Facts], list[TensorShape]]:
    """The inputs with what the op's pattern adds to them, and the outputs' shapes."""
    op, attrs, inputs = lowering.op, lowering.attrs, list(inputs)
    before, _, after = _pattern(op, inputs).partition("->")
    words = _words(before, op.inputs, attrs)
    bound: dict[str, Any] = {}
    for word, facts in zip(words, inputs, strict=True):
        _bind(word, facts.shape, bound)
    for position, (word, facts) in enumerate(zip(words, inputs, strict=True)):
        if lowering.dtypes[position] is not dtypes.resource:
            inputs[position] = facts._replace(shape=facts.shape.merge_with(_spelled(word, bound)))
    return inputs, [_spelled(word, bound) for word in _words(after, op.outputs, attrs)]


def _words(text: str, arguments: Sequence[Any], attrs: Attrs) -> list[str]:
    words = text.split() + ["_"] * len(arguments)
    return [word for word, arg in zip(words, arguments, strict=False) for _ in arg.types(attrs)]


def _bind(word: str, shape: TensorShape, bound: dict[str, Any]) -> None:
    if word == "_" or not shape:
        return
    head, star, tail = word.strip("-").partition("*")
    named = len(head) + len(tail)
    if star:
        middle = shape.with_rank_at_least(named)[len(head) : len(shape) - len(tail)]
        bound["*"] = middle.merge_with(bound.get("*"))
    else:
        shape.assert_has_rank(named)
    sizes = shape[: len(head)] + shape[len(shape) - len(tail) :]
    for letter, size in zip(head + tail, sizes, strict=True):
        if letter.isalpha() and size is not None and bound.setdefault(letter, size) != size:
            raise ValueError(f"the sizes {bound[letter]} and {size} must be equal")


def _spelled(word: str, bound: dict[str, Any]) -> TensorShape:
    if word == "_":
        return ANY_SHAPE
    shape = TensorShape(())
    for letter in word.strip("-"):
        size = int(letter) if letter.isdigit() else bound.get(letter)
        shape += TensorShape(size if letter == "*" else [size])
    return shape
