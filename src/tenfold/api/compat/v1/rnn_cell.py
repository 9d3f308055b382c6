"""`tf.compat.v1.nn.rnn_cell`. The variables have the names that old checkpoints use."""

from __future__ import annotations

from typing import Any, NamedTuple

import tenfold as tf
from tenfold.api.compat.v1.templates import Scoped
from tenfold.api.compat.v1.variables import get_variable, variable_scope
from tenfold.api.module import snake_case


class LSTMStateTuple(NamedTuple):
    """An LSTM's memory and its output."""

    c: Any
    h: Any

    @property
    def dtype(self) -> Any:
        return self.c.dtype


class RNNCell(Scoped):
    """One step of a recurrent network. A subclass has `call`, `state_size` and `output_size`."""

    state_size: Any
    output_size: Any
    _name = _reuse = None

    def __init__(self, name: Any = None, dtype: Any = None, _reuse: Any = None) -> None:
        self._name, self._reuse = name, _reuse

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        """The output and the next state."""
        with self._entered(scope or self._name, snake_case(type(self).__name__), self._reuse):
            return self.call(inputs, state)

    def call(self, inputs: Any, state: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no `call`")

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        """The state at the start of a batch."""
        return zeros_for(self.state_size, batch_size, dtype)


def zeros_for(sizes: Any, batch_size: Any, dtype: Any) -> Any:
    def zeros(size: Any) -> Any:
        return tf.zeros([batch_size, *tf.TensorShape(size).as_list()], dtype)

    return tf.nest.map_structure(zeros, sizes)


def _affine(
    parts: list[Any], width: int, prefix: str = "", kernel: Any = None, bias: Any = None
) -> Any:
    x = tf.concat(parts, 1)
    if x.shape[1] is None:
        raise ValueError(f"a cell must know the size of its inputs' last axis: {parts[0].shape}")
    weights = get_variable(f"{prefix}kernel", [x.shape[1], width], x.dtype, kernel)
    offsets = get_variable(f"{prefix}bias", [width], x.dtype, bias or tf.zeros_initializer)
    return tf.nn.bias_add(tf.matmul(x, weights), offsets)


class BasicRNNCell(RNNCell):
    """`activation([inputs, state] @ kernel + bias)`."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name, dtype, reuse)
        self.state_size = self.output_size = self._num_units = num_units
        self._activation = activation or tf.tanh
        if isinstance(activation, str):
            self._activation = getattr(tf.nn, activation)

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(_affine([inputs, state], self._num_units))
        return output, output


class GRUCell(BasicRNNCell):
    """A gated recurrent unit."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype)
        self._initializers = kernel_initializer, bias_initializer

    def call(self, inputs: Any, state: Any) -> Any:
        (kernel, bias), width = self._initializers, self._num_units
        gates = _affine([inputs, state], 2 * width, "gates/", kernel, bias or tf.ones_initializer)
        reset, keep = tf.split(tf.sigmoid(gates), 2, 1)
        fresh = _affine([inputs, reset * state], width, "candidate/", kernel, bias)
        output = keep * state + (1 - keep) * self._activation(fresh)
        return output, output


def _clipped(x: Any, limit: Any) -> Any:
    return x if limit is None else tf.clip_by_value(x, -limit, limit)


class LSTMCell(BasicRNNCell):
    """A long short-term memory, with optional peepholes, clipping and projection."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        *,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(num_units, **options)
        self._peepholes, self._clips = use_peepholes, (cell_clip, proj_clip)
        self._initializer, self._num_proj, self._forget_bias = initializer, num_proj, forget_bias
        self.output_size = num_proj or num_units
        sizes = LSTMStateTuple(num_units, self.output_size)
        self.state_size = sizes if state_is_tuple else sum(sizes)

    def call(self, inputs: Any, state: Any) -> Any:
        width, is_pair = self._num_units, isinstance(self.state_size, tuple)
        memory, last = state if is_pair else tf.split(state, [width, self.output_size], 1)

        def weight(name: str, *shape: int) -> Any:
            return get_variable(name, shape, memory.dtype, self._initializer)

        def gate(x: Any, kind: str, seen: Any) -> Any:
            return tf.sigmoid(x + weight(f"w_{kind}_diag", width) * seen if self._peepholes else x)

        gates = _affine([inputs, last], 4 * width, kernel=self._initializer)
        write, fresh, keep, show = tf.split(gates, 4, 1)
        kept = gate(keep + self._forget_bias, "f", memory) * memory
        memory = _clipped(kept + gate(write, "i", memory) * self._activation(fresh), self._clips[0])
        output = gate(show, "o", memory) * self._activation(memory)
        if self._num_proj is not None:
            output = tf.matmul(output, weight("projection/kernel", width, self._num_proj))
            output = _clipped(output, self._clips[1])
        return output, LSTMStateTuple(memory, output) if is_pair else tf.concat([memory, output], 1)


class BasicLSTMCell(LSTMCell):
    """A long short-term memory."""

    def __init__(
        self, num_units: int, forget_bias: Any = 1.0, state_is_tuple: bool = True, **options: Any
    ) -> None:
        super().__init__(
            num_units, forget_bias=forget_bias, state_is_tuple=state_is_tuple, **options
        )


class MultiRNNCell(RNNCell):
    """Cells of which each takes the output of the one before."""

    def __init__(self, cells: Any, state_is_tuple: bool = True) -> None:
        if not cells:
            raise ValueError("Must specify at least one cell for MultiRNNCell.")
        self._cells, self._sizes = cells, tuple(cell.state_size for cell in cells)
        self.state_size = self._sizes if state_is_tuple else sum(self._sizes)
        self.output_size = cells[-1].output_size

    def call(self, inputs: Any, state: Any) -> Any:
        is_tuple, states = isinstance(self.state_size, tuple), []
        before = state if is_tuple else tf.split(state, list(self._sizes), 1)
        for place, (cell, own) in enumerate(zip(self._cells, before, strict=True)):
            with variable_scope(f"cell_{place}"):
                inputs, after = cell(inputs, own)
            states.append(after)
        return inputs, tuple(states) if is_tuple else tf.concat(states, 1)


class _Wrapper(RNNCell):
    def __init__(self, cell: Any) -> None:
        self.wrapped_cell = cell
        self.state_size, self.output_size = cell.state_size, cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.wrapped_cell.zero_state(batch_size, dtype)


class ResidualWrapper(_Wrapper):
    """Adds a cell's inputs to its outputs."""

    def __init__(self, cell: Any, residual_fn: Any = None) -> None:
        super().__init__(cell)
        self._join = residual_fn or (lambda *both: tf.nest.map_structure(tf.add, *both))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.wrapped_cell(inputs, state, scope=scope)
        return self._join(inputs, outputs), state


class DropoutWrapper(_Wrapper):
    """Applies dropout to a cell's inputs, outputs and state, but never to an LSTM's memory."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        *,
        seed: int | None = None,
    ) -> None:
        super().__init__(cell)
        self._keeps, self._seed = (input_keep_prob, output_keep_prob, state_keep_prob), seed

    def _dropped(self, x: Any, place: int) -> Any:
        if isinstance(keep := self._keeps[place], int | float) and keep == 1:
            return x
        if isinstance(x, LSTMStateTuple):
            return x._replace(h=self._dropped(x.h, place))
        if isinstance(x, tuple | list):
            return type(x)(self._dropped(item, place) for item in x)
        return tf.nn.dropout(x, 1 - keep, seed=None if self._seed is None else self._seed + place)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.wrapped_cell(self._dropped(inputs, 0), state, scope=scope)
        return self._dropped(outputs, 1), self._dropped(state, 2)
