"""Diagonals and bands of matrices."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from tenfold import prims as p
from tenfold.core.attributes import INDEX, INDEX64, INEXACT, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._gradients import Gradients, Tensor, each, gradient_of_input
from tenfold.ops._operands import require_rank, require_shape
from tenfold.prims import ShapeError, Value

_ALIGN = one_of("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT").default("RIGHT_LEFT")
_LEFT = "LEFT_LEFT"  # how the ops without the attribute align
_MAIN = p.constant(0, "int32")
_INFERRED = p.constant(-1, "int32")
_BUILD = "diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T -> output: T"
_PART = "input: T, k: int32, padding_value: T -> diagonal: T"
_SET = "input: T, diagonal: T, k: int32 -> output: T"


def _limits(k: Value) -> tuple[int, int]:
    listed = p.ints(k)
    if len(listed) not in (1, 2) or listed[0] > listed[-1]:
        raise ShapeError(f"k must be one diagonal, or a lower and an upper one, not {listed}")
    return listed[0], listed[-1]


def _matrix_size(x: Value) -> p.Shape:
    if x.rank < 2:
        raise ShapeError(f"the input must be at least a matrix, but has shape {list(x.shape)}")
    return x.shape[-2:]


@dataclass
class _Band:
    """Diagonals of a matrix, packed as rows from the highest down and padded as `align` says."""

    rows: int
    columns: int
    low: int
    high: int
    align: str

    def __post_init__(self) -> None:
        self.count = self.high - self.low + 1
        self.length = min(self.rows + min(self.high, 0), self.columns - max(self.low, 0))
        self.packed = (self.length,) if self.count == 1 else (self.count, self.length)

    def _lengths(self, k: Value) -> Value:
        return p.minimum(self.rows + p.minimum(k, 0), self.columns - p.maximum(k, 0))

    def _indents(self, k: Value) -> Value:
        above, below = (int(side == "RIGHT") for side in self.align.split("_"))
        slack = self.length - self._lengths(k)
        return p.select(k > 0, slack * above, slack * below)

    def read(self, x: Value, padding: Value) -> Value:
        k = self.high - p.iota(self.count, trailing=1)
        along = p.iota(self.length) - self._indents(k)
        found = p.gather(x, along + p.maximum(-k, 0), along + p.maximum(k, 0), axis=-2)
        if self.count > 1:
            found = p.select((along >= 0) & (along < self._lengths(k)), found, padding)
        return p.reshape(found, x.shape[:-2] + self.packed)

    def write(self, background: Value, batch: p.Shape, diagonals: Value) -> Value:
        require_shape(diagonals, batch + self.packed, "the diagonals")
        row, column = p.iota(self.rows, trailing=1), p.iota(self.columns)
        k = column - row
        packed = p.reshape(diagonals, (*batch, self.count, self.length))
        found = p.gather(packed, self.high - k, p.minimum(row, column) + self._indents(k), axis=-2)
        return p.select((k >= self.low) & (k <= self.high), found, background)


def _band_of(x: Value, k: Value, align: str) -> _Band:
    rows, columns = _matrix_size(x)
    low, high = _limits(k)
    for limit in (low, high):
        if limit and not -rows < limit < columns:
            raise ShapeError(f"a matrix of [{rows}, {columns}] has no diagonal {limit}")
    return _Band(rows, columns, low, high, align)


@op("MatrixDiagV3", _BUILD, align=_ALIGN)
def matrix_diag_v3(
    diagonals: Value,
    k: Value,
    num_rows: Value,
    num_cols: Value,
    padding: Value,
    *,
    align: str,
) -> Value:
    low, high = _limits(k)
    require_rank(padding, 0, "padding_value")
    packed_rank = 1 if low == high else 2
    if diagonals.rank < packed_rank:
        raise ShapeError(f"the shape {list(diagonals.shape)} cannot hold diagonals {low} to {high}")
    least_rows, least_columns = (
        diagonals.shape[-1] - min(high, 0),
        diagonals.shape[-1] + max(low, 0),
    )
    rows, columns = p.scalar(num_rows), p.scalar(num_cols)
    if rows == columns == -1:
        rows = columns = max(least_rows, least_columns)
    rows, columns = least_rows if rows == -1 else rows, least_columns if columns == -1 else columns
    band = _Band(rows, columns, low, high, align)
    return band.write(padding, diagonals.shape[:-packed_rank], diagonals)


@op("MatrixDiag BatchMatrixDiag", "diagonal: T -> output: T")
def matrix_diag(diagonal: Value) -> Value:
    zero = p.zeros((), diagonal.dtype)
    return matrix_diag_v3(diagonal, _MAIN, _INFERRED, _INFERRED, zero, align=_LEFT)


@op("MatrixDiagPartV3", _PART, align=_ALIGN)
def matrix_diag_part_v3(x: Value, k: Value, padding: Value, *, align: str) -> Value:
    require_rank(padding, 0, "padding_value")
    return _band_of(x, k, align).read(x, padding)


@op("MatrixDiagPart BatchMatrixDiagPart", "input: T -> diagonal: T")
def matrix_diag_part(x: Value) -> Value:
    return matrix_diag_part_v3(x, _MAIN, p.zeros((), x.dtype), align=_LEFT)


@op("MatrixSetDiagV3", _SET, align=_ALIGN)
def matrix_set_diag_v3(x: Value, diagonals: Value, k: Value, *, align: str) -> Value:
    return _band_of(x, k, align).write(x, x.shape[:-2], diagonals)


@op("MatrixSetDiag BatchMatrixSetDiag", "input: T, diagonal: T -> output: T")
def matrix_set_diag(x: Value, diagonal: Value) -> Value:
    return matrix_set_diag_v3(x, diagonal, _MAIN, align=_LEFT)


op("MatrixDiagV2", _BUILD)(partial(matrix_diag_v3, align=_LEFT))
op("MatrixDiagPartV2", _PART)(partial(matrix_diag_part_v3, align=_LEFT))
op("MatrixSetDiagV2", _SET)(partial(matrix_set_diag_v3, align=_LEFT))


@op("Diag", "diagonal: T -> output: T", T=INEXACT | INDEX)
def diag(diagonal: Value) -> Value:
    if not diagonal.rank:
        raise ShapeError("the diagonal must be at least a vector")
    return p.reshape(matrix_diag(p.reshape(diagonal, [diagonal.size])), diagonal.shape * 2)


@op("DiagPart", "input: T -> diagonal: T", T=INEXACT | INDEX)
def diag_part(x: Value) -> Value:
    half = x.shape[: x.rank // 2]
    if not half or x.shape != half * 2:
        raise ShapeError(f"the shape {list(x.shape)} must consist of two equal halves")
    return p.gather(x, *p.batch_positions(half, 0) * 2)


@op("MatrixBandPart", "input: T, num_lower: Tindex, num_upper: Tindex -> band: T", Tindex=INDEX64)
@op("BatchMatrixBandPart", "input: T, num_lower: int64, num_upper: int64 -> band: T")
def matrix_band_part(x: Value, lower: Value, upper: Value) -> Value:
    rows, columns = _matrix_size(x)
    if lower.rank or upper.rank:
        raise ShapeError("num_lower and num_upper must be scalars")
    p.require(
        (lower <= rows) & (upper <= columns),
        lambda: f"a band of {lower.array} and {upper.array} exceeds [{rows}, {columns}]",
    )
    k = p.iota(columns, lower.dtype) - p.iota(rows, lower.dtype, trailing=1)
    inside = ((lower < 0) | (-k <= lower)) & ((upper < 0) | (k <= upper))
    return p.select(inside, x, p.zeros((), x.dtype))


gradient("Diag")(lambda call, g: ops.DiagPart(g))
gradient("DiagPart")(lambda call, g: ops.Diag(g))
gradient_of_input("MatrixBandPart")(lambda call, g: ops.MatrixBandPart(g, *call.inputs[1:]))


def _band(call: Call, position: int) -> dict[str, Any]:
    """The diagonals that any version of an op means, as the third version takes them."""
    k = call.inputs[position] if len(call.inputs) > position else 0
    return {"k": k, "align": call.attrs.get("align", _LEFT)}


@gradient_of_input("MatrixDiag MatrixDiagV2 MatrixDiagV3")
def _matrix_diag_gradient(call: Call, g: Tensor) -> Tensor:
    return ops.MatrixDiagPartV3(g, padding_value=0, **_band(call, 1))


@gradient_of_input("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def _matrix_diag_part_gradient(call: Call, g: Tensor) -> Tensor:
    return ops.MatrixSetDiagV3(ops.ZerosLike(call.inputs[0]), g, **_band(call, 1))


@gradient("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3")
def _matrix_set_diag_gradient(call: Call, g: Tensor) -> Gradients:
    return each(
        call,
        lambda: ops.MatrixSetDiagV3(g, ops.ZerosLike(call.inputs[1]), **_band(call, 2)),
        lambda: ops.MatrixDiagPartV3(g, padding_value=0, **_band(call, 2)),
    )
