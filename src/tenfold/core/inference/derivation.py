"""The facts of one op's outputs, from those of its inputs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from tenfold.base.shapes import TensorShape
from tenfold.core.inference import patterns, probing
from tenfold.core.inference.facts import HOLE, NOTHING, SMALL, Facts
from tenfold.core.inference.fallbacks import general
from tenfold.core.inference.lowering import Lowering
from tenfold.core.inference.rules import FALLBACKS
from tenfold.core.registry import Attrs, Op, argument_places
from tenfold.prims import Untraceable

_CACHE_SIZE = 1 << 14
_derived: dict[Any, list[Facts]] = {}

# Ops that only move the elements of these inputs, and so move their holes too.
_MOVED = {
    **dict.fromkeys(["Cast", "ExpandDims", "Gather", "GatherV2", "Reshape"], slice(1)),
    **dict.fromkeys(["ReverseV2", "Slice", "SplitV", "Squeeze", "StridedSlice"], slice(1)),
    **dict.fromkeys(["Transpose", "Unpack"], slice(1)),
    "ConcatV2": slice(-1),
    "Pack": slice(None),
    "Split": slice(1, 2),
}


@cache
def _keywords(rule: Callable[..., Any]) -> list[str] | None:
    """The attributes that a rule names, or None if it takes them all."""
    parameters = inspect.signature(rule).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def apply_rule(
    rule: Callable[..., Any], op: Op, attrs: Attrs, inputs: Sequence[Facts]
) -> list[Facts]:
    names = _keywords(rule)
    wanted = attrs if names is None else {name: attrs[name] for name in names}
    results = rule(*[inputs[place] for place in argument_places(op.inputs, attrs)], **wanted)
    listed = results if isinstance(results, list) else [results]
    return [Facts(each) if isinstance(each, TensorShape) else each for each in listed]


def derive(op: Op, attrs: Attrs, inputs: list[Facts]) -> list[Facts]:
    """Raises ValueError if the inputs cannot fit."""
    if op.function_attrs:
        return []
    key = op, *attrs.values(), *[facts.key() for facts in inputs]
    try:
        found = _derived.get(key)
    except TypeError:  # an attribute is an array
        return _derive(Lowering(op, attrs), inputs)
    if found is None:
        if len(_derived) >= _CACHE_SIZE:
            _derived.clear()
        found = _derived[key] = _derive(Lowering(op, attrs), inputs)
    return found


def _derive(lowering: Lowering, inputs: list[Facts]) -> list[Facts]:
    if len(inputs) != len(lowering.dtypes):
        return []
    # What is kept under a key must follow from the key, which leaves large values out.
    inputs = [x if x.value is None or x.value.size <= SMALL else x.without_value() for x in inputs]
    results = _shapes(lowering, inputs)
    op = lowering.op
    if op.stateful or op.host or "context" in op.keywords:
        return [facts.without_value() for facts in results]
    return _with_values(lowering, inputs, results)


def _shapes(lowering: Lowering, inputs: list[Facts]) -> list[Facts]:
    op, attrs = lowering.op, lowering.attrs
    shapes: list[Any] = lowering.operand_shapes(inputs)
    elementwise = patterns.broadcasts(op, attrs)
    if not elementwise and all(shape.is_fully_defined() for shape in shapes):
        try:
            return lowering.on_types(list(map(tuple, shapes)), [x.value for x in inputs])
        except Untraceable:
            pass
        except ValueError:
            # An op that cannot take an empty tensor is often in a branch that makes sure of that.
            if not any(0 in shape for shape in shapes):
                raise
    inputs, declared = patterns.match(lowering, inputs)
    rule = general.elementwise if elementwise else FALLBACKS.get(op.name)
    found = apply_rule(rule, op, attrs, inputs) if rule else probing.probe(lowering, inputs)
    found += [NOTHING] * (len(declared) - len(found))
    return [
        facts._replace(shape=facts.shape.merge_with(shape))
        for facts, shape in zip(found, declared, strict=True)
    ]


def _with_values(lowering: Lowering, inputs: list[Facts], results: list[Facts]) -> list[Facts]:
    counts = [facts.shape.num_elements() for facts in results]
    if any(count is None or count > SMALL for count in counts):
        return results
    values = [facts.value for facts in inputs]
    if all(value is not None for value in values):
        if (arrays := lowering.on_constants(values)) is None:
            return results
        return [Facts(TensorShape(array.shape), array) for array in arrays]
    moved = range(len(inputs))[_MOVED.get(lowering.op.name, slice(0))]
    types = [lowering.dtypes[i] for i in moved] + lowering.op.output_types(lowering.attrs)
    if not moved or any(dtype.name not in ("int32", "int64") for dtype in types):
        return results
    for position in moved:
        if (items := inputs[position].items()) is None:
            return results
        filled = np.array([HOLE if item is None else item for item in items], np.int64)
        shape: Any = inputs[position].shape.as_list()
        values[position] = filled.astype(lowering.dtypes[position].numpy).reshape(shape)
    if any(value is None for value in values) or (arrays := lowering.on_constants(values)) is None:
        return results
    return list(map(Facts.of_items, arrays))
