"""Matrix products, Einsum and biases."""

import re
from collections.abc import Hashable

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import NUMBERS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._elementwise import conjugated
from tenfold.ops._gradients import (
    Gradients,
    Rule,
    Tensor,
    batch_product,
    cast,
    concatenated,
    conj,
    each,
    rank_of,
    repeated,
    reshaped,
    settings,
    shape_of,
    size_along,
    summed_to,
    unbroadcast,
)
from tenfold.ops._sliding import LAYOUT_2D
from tenfold.prims import ShapeError, Value

Labels = list[Hashable]

_BATCHED = {"adj_x": False, "adj_y": False, "grad_x": False, "grad_y": False}
_TRANSPOSES = {"transpose_a": False, "transpose_b": False}
_SINGLE = one_of(dtypes.float32, dtypes.bfloat16).default(dtypes.float32)
_TERM = re.compile(r"\.\.\.|[^.,>-]")


@op(
    "MatMul",
    "a: T, b: T -> product: T",
    shaped="?? ??",
    T=NUMBERS,
    grad_a=False,
    grad_b=False,
    **_TRANSPOSES,
)
def matmul(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    if a.rank != 2 or b.rank != 2:
        raise ShapeError(f"a {list(a.shape)} and b {list(b.shape)} must both be matrices")
    return p.matmul(a, b, transpose_a, transpose_b)


@op(
    "SparseMatMul",
    "a: Ta, b: Tb -> product: float32",
    Ta=_SINGLE,
    Tb=_SINGLE,
    a_is_sparse=False,
    b_is_sparse=False,
    **_TRANSPOSES,
)
def sparse_matmul(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    """Both operands are dense: their sparseness is only a hint."""
    return matmul(p.widened(a), p.widened(b), transpose_a=transpose_a, transpose_b=transpose_b)


@op("BatchMatMulV2", "x: T, y: T -> output: T", T=NUMBERS, **_BATCHED)
def batch_matmul_v2(x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    x, y = conjugated(x) if adj_x else x, conjugated(y) if adj_y else y
    return p.matmul(x, y, adj_x, adj_y)


@op("BatchMatMul", "x: T, y: T -> output: T", T=NUMBERS, **_BATCHED)
def batch_matmul(x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    if x.shape[:-2] != y.shape[:-2]:
        raise ShapeError(f"x {list(x.shape)} and y {list(y.shape)} must have the same batch shape")
    return batch_matmul_v2(x, y, adj_x=adj_x, adj_y=adj_y)


@op(
    "BatchMatMulV3",
    "x: Ta, y: Tb -> output: Tout",
    Ta=NUMBERS,
    Tb=NUMBERS,
    Tout=NUMBERS,
    **_BATCHED,
)
def batch_matmul_v3(x: Value, y: Value, *, adj_x: bool, adj_y: bool, Tout: DType) -> Value:
    x, y = p.convert(x, Tout.numpy), p.convert(y, Tout.numpy)
    return batch_matmul_v2(x, y, adj_x=adj_x, adj_y=adj_y)


def _labels(term: str, spare: int) -> Labels:
    """A term's labels. The `spare` axes under its ellipsis are numbered from the end."""
    items = _TERM.findall(term)
    if "".join(items) != term or items.count("...") > 1:
        raise ShapeError(f"the subscripts {term!r} must be letters and at most one ellipsis")
    return [label for item in items for label in (range(-spare, 0) if item == "..." else [item])]


def _spare_axes(x: Value, term: str) -> int:
    spare = x.rank - len(term.replace("...", ""))
    if spare < 0 or (spare and "..." not in term):
        raise ShapeError(f"the subscripts {term!r} do not fit the shape {list(x.shape)}")
    return spare


def _einsum_operand(x: Value, labels: Labels, batch: p.Shape) -> tuple[Value, Labels]:
    """Without the axes that broadcast, and with repeated labels as a diagonal."""
    kept = [
        (label, size)
        for label, size in zip(labels, x.shape, strict=True)
        if not isinstance(label, int) or size == batch[label]
    ]
    x, sizes = p.reshape(x, [size for _, size in kept]), dict(kept)
    if any(sizes[label] != size for label, size in kept):
        raise ShapeError(f"axes of {list(x.shape)} that share a label must have the same size")
    if len(sizes) < len(kept):
        positions = dict(zip(sizes, p.batch_positions(tuple(sizes.values()), 0), strict=True))
        x = p.gather(x, *[positions[label] for label, _ in kept])
    return x, list(sizes)


def _on_diagonals(x: Value, labels: Labels, out: Labels) -> Value:
    """Repeats axes as `out` does, with zeros off the diagonals."""
    if labels == out:
        return x
    shape = tuple(x.shape[labels.index(label)] for label in out)
    positions = p.batch_positions(shape, 0)
    x = p.reshape(x, [n if out.index(out[axis]) == axis else 1 for axis, n in enumerate(shape)])
    for axis, label in enumerate(out):
        x = p.select(p.equal(positions[axis], positions[out.index(label)]), x, 0)
    return x


@op("Einsum", "inputs: N*T -> output: T", equation=str, T=NUMBERS)
def einsum(inputs: list[Value], *, equation: str) -> Value:
    given, arrow, wanted = equation.partition("->")
    terms = given.split(",")
    if not arrow or len(terms) != len(inputs) or len(inputs) > 2:
        raise ShapeError(
            f"the equation {equation!r} needs '->' and a term for each of one or two inputs; "
            f"there are {len(inputs)}"
        )
    labelled = [(x, _labels(t, _spare_axes(x, t))) for x, t in zip(inputs, terms, strict=True)]
    batch = p.broadcast_shapes(
        *[
            tuple(n for n, label in zip(x.shape, labels, strict=True) if isinstance(label, int))
            for x, labels in labelled
        ]
    )
    if batch and "..." not in wanted:
        raise ShapeError(f"the output of {equation!r} needs an ellipsis for the axes {list(batch)}")
    out = _labels(wanted, len(batch))
    unique = list(dict.fromkeys(out))
    if not set(unique) <= {label for _, labels in labelled for label in labels}:
        raise ShapeError(f"the output of {equation!r} has a label that no input has")
    (x, labels), *others = [_einsum_operand(x, labels, batch) for x, labels in labelled]
    if others:
        x = p.contract(x, labels, *others[0], unique)
    else:
        x = p.total(x, [axis for axis, label in enumerate(labels) if label not in out])
        x = p.transpose(x, map([label for label in labels if label in out].index, unique))
    return _on_diagonals(x, unique, out)


def _channel_axis(x: Value, data_format: str) -> int:
    if x.rank < 2:
        raise ShapeError(f"the input needs at least two axes, but has shape {list(x.shape)}")
    return 1 if data_format == "NCHW" else x.rank - 1


@op(
    "BiasAdd", "value: T, bias: T -> output: T", shaped="* ? -> *", T=NUMBERS, data_format=LAYOUT_2D
)
def bias_add(x: Value, bias: Value, *, data_format: str) -> Value:
    axis = _channel_axis(x, data_format)
    if bias.shape != (x.shape[axis],):
        raise ShapeError(
            f"the input {list(x.shape)} needs {x.shape[axis]} biases, not {list(bias.shape)}"
        )
    return x + p.reshape(bias, (bias.size, *[1] * (x.rank - axis - 1)))


@op("BiasAddV1", "value: T, bias: T -> output: T", T=NUMBERS)
def bias_add_v1(x: Value, bias: Value) -> Value:
    return bias_add(x, bias, data_format="NHWC")


@op("BiasAddGrad", "out_backprop: T -> output: T", shaped="-> ?", T=NUMBERS, data_format=LAYOUT_2D)
def bias_add_grad(upstream: Value, *, data_format: str) -> Value:
    return p.total(upstream, set(range(upstream.rank)) - {_channel_axis(upstream, data_format)})


def _product_gradients(
    call: Call, g: Tensor, multiply: Rule, flips: list[bool], a: Tensor, b: Tensor
) -> Gradients:
    """`multiply(x, y, flip_x, flip_y)` is the op's own kind of product."""
    flip_a, flip_b = flips
    return each(
        call,
        lambda: multiply(b, g, flip_b, True) if flip_a else multiply(g, b, False, not flip_b),
        lambda: multiply(g, a, True, flip_a) if flip_b else multiply(a, g, not flip_a, False),
    )


def _flipped_product(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
    return ops.MatMul(a, b, transpose_a=flip_a, transpose_b=flip_b)


@gradient("MatMul SparseMatMul")
def _matmul_gradient(call: Call, g: Tensor) -> Gradients:
    flips = [call.attrs["transpose_a"], call.attrs["transpose_b"]]
    a, b = (conj(cast(x, g.dtype)) for x in call.inputs)
    results = _product_gradients(call, g, _flipped_product, flips, a, b)
    return [r if r is None else cast(r, x.dtype) for r, x in zip(results, call.inputs, strict=True)]


@gradient("BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _batch_matmul_gradient(call: Call, g: Tensor) -> Gradients:
    a, b = (cast(x, g.dtype) for x in call.inputs)
    results = _product_gradients(
        call, g, batch_product, [call.attrs["adj_x"], call.attrs["adj_y"]], a, b
    )
    return [
        r if r is None else cast(unbroadcast(r, x), x.dtype)
        for r, x in zip(results, call.inputs, strict=True)
    ]


@gradient("BiasAdd BiasAddV1")
def _bias_gradient(call: Call, g: Tensor) -> Gradients:
    return each(call, lambda: g, lambda: ops.BiasAddGrad(g, **settings(call)))


@gradient("BiasAddGrad")
def _bias_second_order(call: Call, g: Tensor) -> Tensor:
    return ops.BiasAdd(ops.ZerosLike(call.inputs[0]), g, **settings(call))


def _einsum_operand_gradient(
    x: Tensor, labels: str, factors: list[Tensor], terms: list[str]
) -> Tensor:
    """A dot stands for the ellipsis. The factors are the gradient and any other operand."""
    elsewhere = "".join(terms)
    if "." in elsewhere and "." not in labels:
        labels = f".{labels}"
    dot = labels.find(".")
    summed = [label for label in dict.fromkeys(labels) if label not in f"{elsewhere}."]
    if summed:
        # The gradient is the same all along an axis that only this operand has.
        places = [labels.index(label) for label in summed]
        sizes = [size_along(x, i - len(labels) if 0 <= dot < i else i) for i in places]
        shared = "".join(label for label in dict.fromkeys(labels) if label not in summed)
        factors = [
            _contracted(factors, terms, shared),
            ops.Fill(concatenated(*sizes), cast(1, x.dtype)),
        ]
        terms = [shared, "".join(summed)]
    result = _contracted(factors, terms, labels)
    if dot < 0 or (x.shape.is_fully_defined() and result.shape == x.shape):
        return result
    shape = shape_of(x)
    aligned = concatenated(shape[:dot], repeated(1, rank_of(result) - rank_of(x)), shape[dot:])
    return reshaped(summed_to(result, aligned), shape)


def _contracted(factors: list[Tensor], terms: list[str], result: str) -> Tensor:
    return ops.Einsum(factors, equation=f"{','.join(terms)}->{result}".replace(".", "..."))


@gradient("Einsum")
def _einsum_gradient(call: Call, g: Tensor) -> Gradients:
    *terms, output = call.attrs["equation"].replace("...", ".").replace("->", ",").split(",")

    def to_operand(i: int) -> Tensor:
        others = [j for j in range(len(terms)) if j != i]
        factors = [g, *[conj(call.inputs[j]) for j in others]]
        return _einsum_operand_gradient(
            call.inputs[i], terms[i], factors, [output, *[terms[j] for j in others]]
        )

    return [to_operand(i) if call.needed(i) else None for i in range(len(terms))]
