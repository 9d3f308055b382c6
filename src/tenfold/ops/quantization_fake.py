"""Rounding floats as quantization would, for training and checking quantized models."""

from functools import partial
from typing import Any

from tenfold import prims as p
from tenfold.core.attributes import FLOATS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._elementwise import check_same_shape, round_away
from tenfold.ops._gradients import Gradients, Tensor, gradient_of_input, settings
from tenfold.ops.quantization import along, largest_scale, require_ordered
from tenfold.prims import ShapeError, Value

_BITS: dict[str, Any] = {"num_bits": 8, "narrow_range": False}
_VARS = "inputs: float32, min: float32, max: float32"
_GRADIENTS = "backprops_wrt_input: float32, backprop_wrt_min: float32, backprop_wrt_max: float32"
_RANGED = "input: T, input_min: T, input_max: T"


class _Grid:
    """Evenly spaced levels over a range, which is nudged so that zero is one of them."""

    def __init__(self, low: Value, high: Value, num_bits: int, narrow_range: bool) -> None:
        if not 2 <= num_bits <= 16:
            raise ShapeError(f"num_bits must be from 2 to 16, not {num_bits}")
        first, last = int(narrow_range), (1 << num_bits) - 1
        self.step, self.density = (high - low) / (last - first), (last - first) / (high - low)
        zero = round_away(p.clamp(first - low / self.step, first, last))
        self.low, self.high = (first - zero) * self.step, (last - zero) * self.step
        self.is_unset = p.equal(low, 0) & p.equal(high, 0)

    def above_low(self, x: Value) -> Value:
        return p.clamp(x, self.low, self.high) - self.low

    def nearest(self, steps: Value) -> Value:
        return p.floor(steps - p.floor(0.5 - self.low * self.density) + 0.5) * self.step

    def holds(self, x: Value) -> Value:
        return (x >= self.low) & (x <= self.high)


def _fixed_grid(low: float, high: float, num_bits: int, narrow_range: bool) -> _Grid:
    if not low < high:
        raise ShapeError(f"min {low} must be less than max {high}")
    return _Grid(p.constant(low, "float32"), p.constant(high, "float32"), num_bits, narrow_range)


def _passed(gradients: Value, mask: Value) -> Value:
    check_same_shape(gradients, mask)
    return gradients * p.convert(mask, gradients.dtype)


@op("FakeQuantWithMinMaxArgs", "inputs: float32 -> outputs: float32", min=-6.0, max=6.0, **_BITS)
def fake_quant_args(
    x: Value, *, min: float, max: float, num_bits: int, narrow_range: bool
) -> Value:
    grid = _fixed_grid(min, max, num_bits, narrow_range)
    return grid.nearest(grid.above_low(x) * grid.density)


@op(
    "FakeQuantWithMinMaxArgsGradient",
    "gradients: float32, inputs: float32 -> backprops: float32",
    min=-6.0,
    max=6.0,
    **_BITS,
)
def fake_quant_args_gradient(
    gradients: Value, x: Value, *, min: float, max: float, num_bits: int, narrow_range: bool
) -> Value:
    return _passed(gradients, _fixed_grid(min, max, num_bits, narrow_range).holds(x))


def _check_bounds(rank: int, x: Value, low: Value, high: Value) -> None:
    if x.rank < rank or not low.shape == high.shape == x.shape[x.rank - rank :]:
        wanted = f"vectors over the last axis of {list(x.shape)}" if rank else "scalars"
        raise ShapeError(f"min {list(low.shape)} and max {list(high.shape)} must be {wanted}")


def _fake_quant_vars(
    rank: int, x: Value, low: Value, high: Value, *, num_bits: int, narrow_range: bool
) -> Value:
    _check_bounds(rank, x, low, high)
    grid = _Grid(low, high, num_bits, narrow_range)
    return p.select(grid.is_unset, 0, grid.nearest(grid.above_low(x) / grid.step))


def _fake_quant_vars_gradient(
    rank: int,
    gradients: Value,
    x: Value,
    low: Value,
    high: Value,
    *,
    num_bits: int,
    narrow_range: bool,
) -> list[Value]:
    _check_bounds(rank, x, low, high)
    grid = _Grid(low, high, num_bits, narrow_range)
    beyond = [~grid.is_unset & side for side in (x < grid.low, x > grid.high)]
    totals = [p.total(_passed(gradients, side), range(x.rank - rank)) for side in beyond]
    return [_passed(gradients, grid.is_unset | grid.holds(x)), *totals]


for _rank, _name in enumerate(["FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"]):
    op(_name, f"{_VARS} -> outputs: float32", **_BITS)(partial(_fake_quant_vars, _rank))
    op(f"{_name}Gradient", f"gradients: float32, {_VARS} -> {_GRADIENTS}", **_BITS)(
        partial(_fake_quant_vars_gradient, _rank)
    )


@op(
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4",
    f"{_RANGED} -> output: T",
    signed_input=True,
    range_given=False,
    T=FLOATS,
    round_mode=one_of("HALF_TO_EVEN", "HALF_UP").default("HALF_TO_EVEN"),
    axis=-1,
    **_BITS,
)
def round_trip(
    x: Value,
    low: Value,
    high: Value,
    *,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
    axis: int = -1,
) -> Value:
    if not 0 < num_bits < 63 - signed_input:
        raise ShapeError(f"num_bits must be from 1 to {62 - signed_input}, not {num_bits}")
    if range_given:
        low, high = along(x, low, axis), along(x, high, axis)
        require_ordered(low, high)
    else:
        others = [each for each in range(x.rank) if each != axis]
        low, high = (along(x, p.reduce(by, x, others), axis) for by in (p.minimum, p.maximum))
    last = (1 << (num_bits - signed_input)) - 1
    first = narrow_range - last - 1 if signed_input else 0
    from_low, from_high = largest_scale(first, low), largest_scale(last, high)
    low_decides = from_low < from_high
    step = p.select(low_decides, low / float(first), high / float(last))
    if range_given:
        low = p.select(low_decides, low, float(first) * step)
        x = p.clamp(x, low, p.select(low_decides, float(last) * step, high))
    levels = x * p.select(low_decides, from_low, from_high)
    return (p.floor(levels + 0.5) if round_mode == "HALF_UP" else p.rint(levels)) * step


@op(
    "QuantizeAndDequantizeV3",
    f"{_RANGED}, num_bits: int32 -> output: T",
    signed_input=True,
    range_given=True,
    T=FLOATS,
    narrow_range=False,
    axis=-1,
)
def round_trip_v3(
    x: Value,
    low: Value,
    high: Value,
    num_bits: Value,
    *,
    signed_input: bool,
    range_given: bool,
    narrow_range: bool,
    axis: int,
) -> Value:
    general = partial(round_trip, signed_input=signed_input, range_given=range_given)
    return general(x, low, high, num_bits=p.scalar(num_bits), narrow_range=narrow_range, axis=axis)


@op(
    "QuantizeAndDequantize",
    "input: T -> output: T",
    signed_input=True,
    num_bits=8,
    range_given=False,
    input_min=0.0,
    input_max=0.0,
    T=FLOATS,
)
def round_trip_v1(
    x: Value,
    *,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    input_min: float,
    input_max: float,
) -> Value:
    bounds = p.constant(input_min, x.dtype), p.constant(input_max, x.dtype)
    return round_trip(
        x, *bounds, signed_input=signed_input, num_bits=num_bits, range_given=range_given
    )


@op(
    "QuantizeAndDequantizeV4Grad",
    f"gradients: T, {_RANGED} -> input_backprop: T, input_min_backprop: T, input_max_backprop: T",
    T=FLOATS,
    axis=-1,
)
def round_trip_gradient(
    gradients: Value, x: Value, low: Value, high: Value, *, axis: int
) -> list[Value]:
    inside = (x >= along(x, low, axis)) & (x <= along(x, high, axis))
    return [_passed(gradients, inside), p.zeros(low.shape, x.dtype), p.zeros(high.shape, x.dtype)]


gradient_of_input("QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3")(
    lambda call, g: g
)


@gradient("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def _fake_gradient(call: Call, g: Tensor) -> Tensor:
    return getattr(ops, f"{call.type}Gradient")(g, *call.inputs, **settings(call))


@gradient("QuantizeAndDequantizeV4")
def _round_trip_gradient(call: Call, g: Tensor) -> Gradients:
    return list(ops.QuantizeAndDequantizeV4Grad(g, *call.inputs, axis=call.attrs["axis"]))


@gradient_of_input("QuantizeAndDequantizeV4Grad")
def _round_trip_second_order(call: Call, g: Tensor, *_: Tensor) -> Tensor:
    return ops.QuantizeAndDequantizeV4Grad(g, *call.inputs[1:], **settings(call))[0]


not_differentiable(
    "FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient "
    "FakeQuantWithMinMaxVarsPerChannelGradient"
)
