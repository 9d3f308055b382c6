"""Products, convolutions, decompositions and Fourier transforms."""

from __future__ import annotations

from functools import partial
from typing import Any

from tenfold.base.shapes import TensorShape
from tenfold.core.inference.facts import ANY_SHAPE, SCALAR, Facts, broadcast
from tenfold.core.inference.rules import otherwise


@otherwise("Conv2DBackpropInput")
def _convolved_back(sizes: Facts, filter: Facts, upstream: Facts, *, data_format: str) -> Any:
    shape = sizes.as_shape()
    found: list[Any] = shape.as_list() if shape.rank == 4 else [None] * 4
    if shape.rank == 2:
        start = data_format.index("H")
        found[start : start + 2] = shape
        found[data_format.index("C")] = filter.shape[2]
    return TensorShape([upstream.shape[0] if found[0] is None else found[0], *found[1:]])


@otherwise("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _product(a: Facts, b: Facts, **attrs: Any) -> TensorShape:
    if not a.shape or not b.shape:
        return ANY_SHAPE
    left, right = (x.shape.with_rank_at_least(2).as_list()[-2:] for x in (a, b))
    rows, columns = left[::-1] if attrs.get("transpose_a") or attrs.get("adj_x") else left
    inner, outer = right[::-1] if attrs.get("transpose_b") or attrs.get("adj_y") else right
    if None not in (columns, inner) and columns != inner:
        raise ValueError(f"cannot multiply {a.shape} by {b.shape}: {columns} is not {inner}")
    return broadcast(a.shape[:-2], b.shape[:-2]) + TensorShape([rows, outer])


@otherwise("Einsum")
def _einsum(inputs: list[Facts], *, equation: str) -> TensorShape:
    given, _, wanted = equation.partition("->")
    sizes: dict[str, int | None] = {}
    batches = [SCALAR]
    for x, term in zip(inputs, given.split(","), strict=True):
        head, dots, tail = term.partition("...")
        shape = (
            x.shape.with_rank_at_least(len(head + tail)) if dots else x.shape.with_rank(len(term))
        )
        batches.append(shape[len(head) : len(shape) - len(tail)] if shape else shape)
        if shape:
            named = shape[: len(head)] + shape[len(shape) - len(tail) :]
            sizes |= {a: n for a, n in zip(head + tail, named, strict=True) if n is not None}
    head, dots, tail = wanted.partition("...")
    batch = broadcast(*batches) if dots else SCALAR
    return TensorShape(map(sizes.get, head)) + batch + TensorShape(map(sizes.get, tail))


def _real_transform(rank: int, halved: bool, x: Facts, lengths: Facts) -> TensorShape:
    sizes = lengths.as_shape().with_rank(rank).as_list()
    if halved and sizes[-1]:
        sizes[-1] = sizes[-1] // 2 + 1
    return x.shape[:-rank] + TensorShape([size or None for size in sizes])


for _rank, _suffix in enumerate(["", "2D", "3D"], 1):
    otherwise(f"RFFT{_suffix}")(partial(_real_transform, _rank, True))
    otherwise(f"IRFFT{_suffix}")(partial(_real_transform, _rank, False))


@otherwise("Svd")
def _svd(x: Facts, *, compute_uv: bool, full_matrices: bool) -> list[TensorShape]:
    batch, m, n = x.shape[:-2], x.shape[-2], x.shape[-1]
    k = None if m is None or n is None else min(m, n)
    factors = [[size, size if full_matrices else k] for size in (m, n)] if compute_uv else []
    return [batch + TensorShape(sizes) for sizes in [[k], *factors]]


@otherwise("Qr")
def _qr(x: Facts, *, full_matrices: bool) -> list[TensorShape]:
    q = _svd(x, compute_uv=True, full_matrices=full_matrices)[1]
    return [q, x.shape[:-2] + TensorShape([q[-1], x.shape[-1]])]


@otherwise("SelfAdjointEigV2 Eig")
def _eigen(x: Facts, *, compute_v: bool) -> list[TensorShape]:
    return [x.shape[:-1], x.shape if compute_v else ANY_SHAPE]


@otherwise("MatrixTriangularSolve BandedTriangularSolve")
def _solved(matrix: Facts, rhs: Facts) -> TensorShape:
    return broadcast(matrix.shape[:-2], rhs.shape[:-2]) + rhs.shape[-2:]
