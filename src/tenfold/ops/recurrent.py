"""Whole LSTM and GRU cells as single ops, and their gradients."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._gradients import Gradients, Tensor
from tenfold.ops._operands import require_rank, require_shape
from tenfold.prims import Shape, ShapeError, Value

Values = Sequence[Value]

_TYPES = one_of(dtypes.float16, dtypes.float32)
_LSTM: dict[str, Any] = {"T": _TYPES, "use_peephole": False}
_LSTM_V1 = {"forget_bias": 1.0, "cell_clip": 3.0, **_LSTM}
_INPUTS = "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T"
_GATES = "i: T, cs: T, f: T, o: T, ci: T, co: T"
_PEEPHOLE_GRADS = "wci_grad: T, wcf_grad: T, wco_grad: T"
_BLOCK = f"seq_len_max: int64, {_INPUTS} -> {_GATES}, h: T"
_BLOCK_GRAD = (
    f"seq_len_max: int64, {_INPUTS}, {_GATES}, h: T, cs_grad: T, h_grad: T -> "
    f"x_grad: T, cs_prev_grad: T, h_prev_grad: T, w_grad: T, {_PEEPHOLE_GRADS}, b_grad: T"
)
_GRU_INPUTS = "x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T"


def _require_shapes(**operands: tuple[Value, Shape]) -> None:
    for name, (x, shape) in operands.items():
        require_shape(x, shape, name)


def _sizes(x: Value, rank: int, h: Value) -> Shape:
    """The batch, the width of the input and the number of units."""
    if x.rank != rank or h.rank != 2 or h.shape[0] != x.shape[-2]:
        raise ShapeError(
            f"x {list(x.shape)} must have {rank} axes, and h_prev {list(h.shape)} be [batch, units]"
        )
    return (*x.shape[-2:], h.shape[1])


class _Lstm:
    """An LSTM's weights. `order` is that of the input, cell, forget and output gates in them."""

    def __init__(self, inputs: Values, rank: int, order: str, use_peephole: bool) -> None:
        x, cs, h, w, wci, wcf, wco, self.bias = inputs[:8]
        _, width, self.units = _sizes(x, rank, h)
        gates = 4 * self.units
        _require_shapes(
            cs_prev=(cs, h.shape), w=(w, (width + self.units, gates)), b=(self.bias, (gates,))
        )
        _require_shapes(wci=(wci, h.shape[1:]), wcf=(wcf, h.shape[1:]), wco=(wco, h.shape[1:]))
        self.from_x, self.from_h = w[:width], w[width:]
        self.peepholes = {"i": wci, "f": wcf, "o": wco} if use_peephole else {}
        self.order = order

    def gate(self, gates: Value, name: str) -> Value:
        start = self.order.index(name) * self.units
        return gates[..., start : start + self.units]

    def project(self, x: Value) -> Value:
        return p.matmul(x, self.from_x) + self.bias

    def step(
        self, projected: Value, cs: Value, h: Value, forget_bias: float, clip: float
    ) -> Values:
        gates = projected + p.matmul(h, self.from_h)

        def seeing(name: str, cell: Value) -> Value:
            gate = self.gate(gates, name)
            return gate + cell * self.peepholes[name] if self.peepholes else gate

        i, f = p.logistic(seeing("i", cs)), p.logistic(seeing("f", cs) + forget_bias)
        ci = p.tanh(self.gate(gates, "c"))
        cs = i * ci + f * cs
        if clip > 0:
            cs = p.clamp(cs, -clip, clip)
        o, co = p.logistic(seeing("o", cs)), p.tanh(cs)
        return i, cs, f, o, ci, co, o * co

    def step_back(self, cs_prev: Value, saved: Values, to_cs: Value, to_h: Value) -> Values:
        """The gradients of the previous cell state and of the gates. Clipping is not undone."""
        i, _, f, o, ci, co = saved
        to = {"o": o * (1 - o) * to_h * co}
        to_cs = to_cs + (1 - co * co) * to_h * o
        if self.peepholes:
            to_cs = to_cs + to["o"] * self.peepholes["o"]
        to["c"] = (1 - ci * ci) * to_cs * i
        to["f"] = f * (1 - f) * to_cs * cs_prev
        to["i"] = i * (1 - i) * to_cs * ci
        to_prev = to_cs * f
        if self.peepholes:
            to_prev = to_prev + to["i"] * self.peepholes["i"] + to["f"] * self.peepholes["f"]
        return to_prev, p.concatenate([to[name] for name in self.order], -1)

    def peephole_grads(self, to_gates: Value, cs_prev: Value, cs: Value) -> Values:
        if not self.peepholes:
            return [p.zeros([self.units], cs.dtype)] * 3
        seen = {"i": cs_prev, "f": cs_prev, "o": cs}
        return [p.total(self.gate(to_gates, k) * x, range(cs.rank - 1)) for k, x in seen.items()]


@op("LSTMBlockCell", f"{_INPUTS} -> {_GATES}, h: T", **_LSTM_V1)
def lstm_cell(*inputs: Value, forget_bias: float, cell_clip: float, use_peephole: bool) -> Values:
    lstm, (x, cs, h) = _Lstm(inputs, 2, "icfo", use_peephole), inputs[:3]
    return lstm.step(lstm.project(x), cs, h, forget_bias, cell_clip)


def _require_alike(tensors: Values, shape: Shape) -> None:
    for x in tensors:
        require_shape(x, shape, "each gate and gradient")


@op(
    "LSTMBlockCellGrad",
    f"{_INPUTS}, {_GATES}, cs_grad: T, h_grad: T -> cs_prev_grad: T, dicfo: T, {_PEEPHOLE_GRADS}",
    T=_TYPES,
    use_peephole=bool,
)
def lstm_cell_grad(*inputs: Value, use_peephole: bool) -> Values:
    lstm, cs_prev, saved = _Lstm(inputs, 2, "icfo", use_peephole), inputs[1], inputs[8:14]
    _require_alike(inputs[8:], cs_prev.shape)
    to_prev, to_gates = lstm.step_back(cs_prev, saved, *inputs[14:])
    return to_prev, to_gates, *lstm.peephole_grads(to_gates, cs_prev, saved[1])


def _step_count(length: Value, x: Value) -> Value:
    require_rank(length, 0, "seq_len_max")
    p.require_in_range(length, x.shape[0] + 1, "seq_len_max")
    return p.minimum(length, x.shape[0])  # a traced program reports a bad length only afterwards


def _block_lstm(
    order: str,
    length: Value,
    *inputs: Value,
    forget_bias: float,
    cell_clip: float,
    use_peephole: bool,
) -> Values:
    lstm, (x, cs, h) = _Lstm(inputs, 3, order, use_peephole), inputs[:3]
    count, projected = _step_count(length, x), lstm.project(x)

    def advance(time: Value, cs: Value, h: Value, *histories: Value) -> Values:
        now = lstm.step(p.gather(projected, time), cs, h, forget_bias, cell_clip)
        kept = [p.scatter(past, new, time) for past, new in zip(histories, now, strict=True)]
        return time + 1, now[1], now[-1], *kept

    blanks = [p.zeros((x.shape[0], *h.shape), h.dtype) for _ in range(7)]
    start = [p.constant(0, np.int64), cs, h, *blanks]
    return p.while_loop(lambda time, *_: time < count, advance, start)[3:]


def _block_lstm_grad(order: str, length: Value, *inputs: Value, use_peephole: bool) -> Values:
    lstm, (x, cs_first, h_first) = _Lstm(inputs, 3, order, use_peephole), inputs[:3]
    _require_alike(inputs[8:], (x.shape[0], *h_first.shape))
    *saved, h, to_cs, to_h = inputs[8:]
    cs_prev = p.concatenate([cs_first[None], saved[1]], 0)[:-1]
    h_prev = p.concatenate([h_first[None], h], 0)[:-1]

    def retreat(time: Value, from_cs: Value, from_h: Value, history: Value) -> Values:
        cell, own_cs, own_h, *now = (p.gather(a, time) for a in (cs_prev, to_cs, to_h, *saved))
        to_prev, to_gates = lstm.step_back(cell, now, own_cs + from_cs, own_h + from_h)
        to_h_prev = p.matmul(to_gates, lstm.from_h, transpose_b=True)
        return time - 1, to_prev, to_h_prev, p.scatter(history, to_gates, time)

    zero = p.zeros(h_first.shape, x.dtype)
    start = [
        _step_count(length, x) - 1,
        zero,
        zero,
        p.zeros((*x.shape[:2], lstm.bias.size), x.dtype),
    ]
    _, to_cs_first, to_h_first, to_gates = p.while_loop(lambda time, *_: time >= 0, retreat, start)
    return (
        p.matmul(to_gates, lstm.from_x, transpose_b=True),
        to_cs_first,
        to_h_first,
        p.contract(p.concatenate([x, h_prev], 2), "tbi", to_gates, "tbg", "ig"),
        *lstm.peephole_grads(to_gates, cs_prev, saved[1]),
        p.total(to_gates, (0, 1)),
    )


op("BlockLSTM", _BLOCK, **_LSTM_V1)(partial(_block_lstm, "icfo"))
op("BlockLSTMV2", _BLOCK, cell_clip=0.0, **_LSTM)(partial(_block_lstm, "ifco", forget_bias=0.0))
op("BlockLSTMGrad", _BLOCK_GRAD, T=_TYPES, use_peephole=bool)(partial(_block_lstm_grad, "icfo"))
op("BlockLSTMGradV2", _BLOCK_GRAD, T=_TYPES, use_peephole=bool)(partial(_block_lstm_grad, "ifco"))


def _gru_sizes(x: Value, h: Value, w_ru: Value, w_c: Value, b_ru: Value, b_c: Value) -> Shape:
    _, width, units = _sizes(x, 2, h)
    _require_shapes(w_ru=(w_ru, (width + units, 2 * units)), w_c=(w_c, (width + units, units)))
    _require_shapes(b_ru=(b_ru, (2 * units,)), b_c=(b_c, (units,)))
    return width, units


@op("GRUBlockCell", f"{_GRU_INPUTS} -> r: T, u: T, c: T, h: T", T=one_of(dtypes.float32))
def gru_cell(x: Value, h: Value, w_ru: Value, w_c: Value, b_ru: Value, b_c: Value) -> Values:
    _, units = _gru_sizes(x, h, w_ru, w_c, b_ru, b_c)
    gates = p.logistic(p.matmul(p.concatenate([x, h], 1), w_ru) + b_ru)
    r, u = gates[:, :units], gates[:, units:]
    c = p.tanh(p.matmul(p.concatenate([x, h * r], 1), w_c) + b_c)
    return r, u, c, u * (h - c) + c


@op(
    "GRUBlockCellGrad",
    f"{_GRU_INPUTS}, r: T, u: T, c: T, d_h: T -> d_x: T, d_h_prev: T, d_c_bar: T, d_r_bar_u_bar: T",
    T=one_of(dtypes.float32),
)
def gru_cell_grad(*inputs: Value) -> Values:
    _, h, w_ru, w_c, _, _, r, u, c, upstream = inputs
    width, _ = _gru_sizes(*inputs[:6])
    _require_alike(inputs[6:], h.shape)
    to_c = upstream * (1 - u) * (1 - c * c)
    via_c = p.matmul(to_c, w_c, transpose_b=True)
    to_r, to_u = via_c[:, width:] * h * r * (1 - r), upstream * (h - c) * u * (1 - u)
    to_gates = p.concatenate([to_r, to_u], 1)
    via_gates = p.matmul(to_gates, w_ru, transpose_b=True)
    to_h = via_gates[:, width:] + via_c[:, width:] * r + upstream * u
    return via_gates[:, :width] + via_c[:, :width], to_h, to_c, to_gates


def _block_gradient(backward: str, call: Call, *upstream: Tensor) -> Gradients:
    """As in TensorFlow, gradients come back through the cell states and the outputs only."""
    to_cells, to_outputs = upstream[1], upstream[6]
    results = getattr(ops, backward)(
        *call.inputs, *call.outputs, to_cells, to_outputs, use_peephole=call.attrs["use_peephole"]
    )
    return [None, *results]


gradient("BlockLSTM")(partial(_block_gradient, "BlockLSTMGrad"))
gradient("BlockLSTMV2")(partial(_block_gradient, "BlockLSTMGradV2"))
