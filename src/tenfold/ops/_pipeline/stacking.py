"""Ways in which one call of an op does the work of many small elements, whatever their shapes.

A rule takes a step, its operands, and which of those are columns. It gives a column for each
output, or None. If it raises, the elements go one by one, so that the one at fault gets the error.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, compress, repeat
from math import prod
from typing import Any

import numpy as np
from numpy import ndarray

from tenfold.base import errors
from tenfold.ops._pipeline.blocks import Column, cells, uniform
from tenfold.ops._sparse import runs
from tenfold.ops.examples import parse_example_v2

Columns = list[Column] | None

_ELEMENTWISE = """
    Abs Add AddV2 BitwiseAnd BitwiseOr BitwiseXor Cast ClipByValue Equal Exp Floor FloorDiv FloorMod
    Greater GreaterEqual Less LessEqual Log Log1p LogicalAnd LogicalNot LogicalOr Maximum Minimum
    Mul Neg NotEqual OnesLike RealDiv SelectV2 Sqrt Square Sub ZerosLike
"""
_ALONG_THE_FIRST = """
    AsString DecodeBase64 DecodeCSV DecodePaddedRaw DecodeRaw EncodeBase64
    RegexFullMatch RegexReplace StaticRegexFullMatch StaticRegexReplace StringLength StringLower
    StringStrip StringToHashBucket StringToHashBucketFast StringToHashBucketStrong StringToNumber
    StringUpper UnicodeScript UnicodeTranscode
"""
_MOVING = "ExpandDims MirrorPad Pad Reshape ReverseV2 Slice Squeeze StridedSlice Tile Transpose"
# Which operands' values an op only moves.
_MOVED = {
    **dict.fromkeys(_MOVING.split(), slice(1)),
    "ConcatV2": slice(-1),
    "Pack": slice(None),
    "PadV2": slice(None, None, 2),
}
_SMALL = 2048  # values in an element, past which one call for each costs little more


def _shapes(column: Column) -> list[tuple[int, ...]]:
    return (
        [column.shape[1:]] * len(column) if type(column) is ndarray else [x.shape for x in column]
    )


def _rows(values: ndarray, splits: ndarray) -> Column:
    lengths = np.diff(splits)
    if (lengths == lengths[0]).all():
        return values.reshape(len(lengths), lengths[0], *values.shape[1:])
    return runs(values, splits)


def _flat(column: Column) -> ndarray:
    return column.ravel() if type(column) is ndarray else np.concatenate(column, axis=None)


def _shaped(values: ndarray, shapes: list[tuple[int, ...]]) -> Column:
    """The inverse of `_flat`. Further axes of `values` come after each shape."""
    parts = runs(values, np.array([0, *accumulate(map(prod, shapes))]))
    if set(map(len, shapes)) == {1}:
        return parts
    return [x.reshape(shape + x.shape[1:]) for x, shape in zip(parts, shapes, strict=True)]


def _by_value(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    """For an op that works on each value apart. Lists must hold like shapes."""
    columns = list(compress(operands, varies))
    if (loose := next((x for x in columns if type(x) is list), None)) is None:
        return step.compute(operands)
    shapes, flat = _shapes(loose), list(operands)
    for place in compress(range(len(flat)), varies):
        if type(column := flat[place]) is ndarray and column.ndim == 1:
            flat[place] = column.repeat(list(map(prod, shapes)))
        elif column is loose or _shapes(column) == shapes:
            flat[place] = _flat(column)
        else:
            return None
    results = step.compute(flat)
    if results[0].ndim > 1 and not all(map(prod, shapes)):
        return None  # by itself, an empty element would not get those further sizes
    return [_shaped(result, shapes) for result in results]


def _elementwise(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    """What the elements share must not broadcast along the axis that counts them."""
    pairs = list(zip(operands, varies, strict=True))
    if list in map(type, operands):
        is_plain = not any(x.ndim for x, own in pairs if not own)
        return _by_value(step, operands, varies) if is_plain else None
    rank = max(x.ndim - own for x, own in pairs)
    widened = [np.expand_dims(x, [*range(1, rank + 2 - x.ndim)]) if own else x for x, own in pairs]
    return step.compute(widened)


def _along_the_first(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    return None if any(varies[1:]) else _by_value(step, operands, varies)


def _looked_up(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    if varies[0] or varies[2] or operands[2].ndim:
        return None  # there may be a default for each key
    return _by_value(step, operands, varies)


def _measured(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    shapes = np.array(_shapes(operands[0]), dtype := step.attrs["out_type"].numpy)
    return [shapes if step.op.name == "Shape" else shapes.prod(1, dtype)]


@lru_cache(4096)
def _pattern(step: Any, key: tuple[Any, ...]) -> ndarray:
    """What an op makes of the places of its values, counted from 1. Padding gets 0."""
    operands, count = [], 1
    for shape, *given in key:
        if given:
            operands.append(np.frombuffer(*given).reshape(shape))
        elif (end := count + prod(shape)) <= _SMALL:
            operands.append(np.arange(count, count := end, dtype=np.int32).reshape(shape))
        else:
            raise ValueError("too large to be worth keeping")
    if (pattern := step.compute(operands)[0]).size > _SMALL:
        raise ValueError("too large to be worth keeping")
    return pattern


def _moved(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    """The op runs once for each set of shapes, on places in the stead of values."""
    places = range(len(operands))[_MOVED[step.op.name]]
    keys: list[Any] = []
    parts: list[Any] = []
    for place, (operand, own) in enumerate(zip(operands, varies, strict=True)):
        items = cells(operand) if own else [operand]
        if place in places:
            found: list[Any] = [(x.shape,) for x in items]
            parts.append(items if own else repeat(operand))
            zero = np.full(1, b"" if items[0].dtype.hasobject else 0, items[0].dtype)
        else:
            found = [(x.shape, x.tobytes(), x.dtype) for x in items]
        keys.append(found if own else repeat(found[0]))
    pairs = zip(zip(*keys), zip(repeat(zero), *parts), strict=False)  # noqa: B905
    return [[np.concatenate(values, axis=None)[_pattern(step, key), ...] for key, values in pairs]]


def _is_one_each(operands: Sequence[Any], varies: Sequence[bool]) -> bool:
    return not any(varies[1:]) and type(operands[0]) is ndarray and operands[0].shape[1:] == (1,)


def _split(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    if not _is_one_each(operands, varies):
        return None
    indices, values, _ = step.compute([operands[0].ravel(), *operands[1:]])
    splits = indices[:, 0].searchsorted(np.arange(len(operands[0]) + 1))
    lengths = np.diff(splits)
    shapes = np.stack([np.ones_like(lengths), lengths], 1)
    return [_rows(indices * [0, 1], splits), _rows(values, splits), shapes]


def _decoded(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    if not _is_one_each(operands, varies):
        return None
    splits, points = step.compute([operands[0].ravel()])
    lengths = np.diff(splits)
    return [np.stack([np.zeros_like(lengths), lengths], 1), _rows(points, splits)]


def _densified(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    """A sparse vector that lacks no value, as a parsed one does not, is just its values."""
    indices, sizes, values, default = operands
    if list(varies) != [True, True, True, False] or default.ndim or type(sizes) is not ndarray:
        return None
    if sizes.shape[1:] != (1,) or _shapes(values) != list(map(tuple, listed := sizes.tolist())):
        return None
    if _shapes(indices) != [(size, 1) for (size,) in listed]:
        return None
    lengths = sizes[:, 0]
    places = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    return [values] if np.array_equal(_flat(indices), places) else None


def _sequences(step: Any, operands: Sequence[Any], loose: list[bool]) -> list[Any]:
    """A batch's results, with a column for each dense feature that a batch would have padded."""
    (records, names, sparse, keys, ragged, *defaults), attrs = operands, step.attrs
    types, shapes, fixed = attrs["Tdense"], attrs["dense_shapes"], np.logical_not(loose)
    if any(default.size != 1 for default in compress(defaults, loose)):
        raise ValueError("the padding must be one value")
    *results, dense, values, splits = parse_example_v2(
        records,
        names,
        sparse,
        keys[fixed],
        np.concatenate([keys[loose], ragged]),
        list(compress(defaults, fixed)),
        sparse_types=attrs["sparse_types"],
        Tdense=list(compress(types, fixed)),
        dense_shapes=list(compress(shapes, fixed)),
        ragged_value_types=[*compress(types, loose), *attrs["ragged_value_types"]],
    )
    dense, values, splits = list(dense), list(values), list(splits)
    for place in np.flatnonzero(loose):
        row = shapes[place][1:].as_list()
        own, (bounds, rest) = values.pop(0).reshape(-1, *row), np.divmod(splits.pop(0), prod(row))
        if rest.any():
            raise ValueError("a feature ends within a step")
        dense.insert(place, _rows(own, bounds))
    splits = list(map(np.asarray, splits, [x.numpy for x in attrs["ragged_split_types"]]))
    return [column for part in (*results, dense, values, splits) for column in part]


def _examples(step: Any, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    records, count, attrs = operands[0], len(operands[0]), step.attrs
    sparse, ragged = len(attrs["sparse_types"]), len(attrs["ragged_value_types"])
    loose = [not shape.is_fully_defined() for shape in attrs["dense_shapes"]]
    if any(varies[1:]) or type(records) is not ndarray or records.ndim > 2:
        return None
    if records.ndim == 2:
        if sparse or ragged or any(loose):
            return None
        results = step.compute([records.ravel(), *operands[1:]])
        return [result.reshape(*records.shape, *result.shape[1:]) for result in results]
    results = _sequences(step, operands, loose) if any(loose) else step.compute(operands)
    for number in range(sparse):
        indices, values = results[number], results[sparse + number]
        splits = indices[:, 0].searchsorted(np.arange(count + 1))
        results[number] = _rows(indices[:, 1:].copy(), splits)
        results[sparse + number] = _rows(values, splits)
        results[2 * sparse + number] = np.diff(splits)[:, None]
    for number in range(-ragged, 0):
        splits = results[number]
        results[number - ragged] = _rows(results[number - ragged], splits)
        results[number] = np.empty((count, 0), splits.dtype)
    return results


RULES: dict[str, Callable[[Any, Sequence[Any], Sequence[bool]], Columns]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), _elementwise),
    **dict.fromkeys(_ALONG_THE_FIRST.split(), _along_the_first),
    **dict.fromkeys(_MOVED, _moved),
    **dict.fromkeys(["Shape", "Size"], _measured),
    **dict.fromkeys(["StringSplit", "StringSplitV2"], _split),
    "LookupTableFindV2": _looked_up,
    "LookupTableSizeV2": lambda *_: None,  # it is only ever shared
    "ParseExampleV2": _examples,
    "SparseToDense": _densified,
    "UnicodeDecode": _decoded,
}


def on_columns(step: Any, count: int, operands: Sequence[Any], varies: Sequence[bool]) -> Columns:
    """The results of a step that has a rule, for `count` elements."""
    operands = list(operands)
    for place, (operand, own) in enumerate(zip(operands, varies, strict=True)):
        if own and (stack := uniform(operand)) is not None:
            operands[place] = operand = stack
        if own and type(operand[0] if type(operand) is list else operand) is not ndarray:
            return None
        if not step.op.host and (
            np.size(operand[0]) > _SMALL if own else type(operand) is not ndarray
        ):
            return None
    try:
        if not any(varies):
            return [[result] * count for result in step.compute(operands)]
        return RULES[step.op.name](step, operands, varies)
    except (errors.OpError, ValueError):
        return None
