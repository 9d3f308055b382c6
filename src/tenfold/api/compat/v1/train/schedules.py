"""The global step, and learning rates that change with it."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1.graphs import GraphKeys
from tenfold.api.compat.v1.variables import get_variable
from tenfold.core.defaults import defaults
from tenfold.core.graph import get_default_graph


def get_global_step(graph: Any = None) -> Any:
    """The graph's counter of training steps, or None."""
    graph = graph or get_default_graph()
    named = graph.get_collection(GraphKeys.GLOBAL_VARIABLES, "global_step:0")
    return next(iter(graph.get_collection(GraphKeys.GLOBAL_STEP) + named), None)


def create_global_step(graph: Any = None) -> Any:
    """Makes the counter of training steps."""
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists.')
    with defaults.using("graph", graph or defaults.graph):
        step = get_variable("global_step", [], tf.int64, tf.zeros_initializer, trainable=False)
        get_default_graph().add_to_collection(GraphKeys.GLOBAL_STEP, step)
    return step


def get_or_create_global_step(graph: Any = None) -> Any:
    """The counter of training steps, made if need be."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """The counter's value."""
    return int(global_step_tensor if tf.executing_eagerly() else sess.run(global_step_tensor))


def _schedule(rate: Callable[..., Any]) -> Callable[..., Any]:
    """In eager execution a schedule is a function, so that each call sees the step anew."""

    @wraps(rate)
    def call(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
        if tf.executing_eagerly():
            return lambda: rate(*args, **kwargs)
        return tf.identity(rate(*args, **kwargs), name or rate.__name__)

    return call


def _progress(learning_rate: Any, step: Any, decay_steps: Any, staircase: bool = False) -> Any:
    dtype = tf.convert_to_tensor(learning_rate).dtype
    progress = tf.cast(step, dtype) / tf.cast(decay_steps, dtype)
    return tf.floor(progress) if staircase else progress


@_schedule
def exponential_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False
) -> Any:
    """Multiplies by `decay_rate` in each `decay_steps`."""
    progress = _progress(learning_rate, global_step, decay_steps, staircase)
    return learning_rate * tf.cast(decay_rate, progress.dtype) ** progress


@_schedule
def natural_exp_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False
) -> Any:
    """Multiplies by `exp(-decay_rate)` in each `decay_steps`."""
    progress = _progress(learning_rate, global_step, decay_steps, staircase)
    return learning_rate * tf.exp(-decay_rate * progress)


@_schedule
def inverse_time_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False
) -> Any:
    """Divides by a number that grows from 1 by `decay_rate` in each `decay_steps`."""
    progress = _progress(learning_rate, global_step, decay_steps, staircase)
    return learning_rate / (1 + decay_rate * progress)


@_schedule
def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
) -> Any:
    """Falls to `end_learning_rate` in `decay_steps`, and with `cycle` does so repeatedly."""
    progress = _progress(learning_rate, global_step, decay_steps)
    progress /= tf.maximum(tf.math.ceil(progress) if cycle else progress, 1)
    return (learning_rate - end_learning_rate) * (1 - progress) ** power + end_learning_rate


@_schedule
def cosine_decay(learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0) -> Any:
    """Falls along a cosine to `alpha` times the first rate."""
    progress = tf.minimum(_progress(learning_rate, global_step, decay_steps), 1)
    return learning_rate * ((1 - alpha) * 0.5 * (1 + tf.cos(math.pi * progress)) + alpha)


@_schedule
def piecewise_constant(x: Any, boundaries: Any, values: Any) -> Any:
    """`values[i]`, where `x` is beyond `i` of the boundaries."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(f"{len(boundaries)} boundaries need one more value, not {len(values)}")
    passed = tf.greater(x, tf.convert_to_tensor(boundaries, tf.convert_to_tensor(x).dtype))
    return tf.gather(tf.stack(values), tf.math.count_nonzero(passed))


piecewise_constant_decay = piecewise_constant
