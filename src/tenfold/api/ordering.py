"""Ops that are about when other ops run."""

from typing import Any

import tenfold as tf
from tenfold.core.calling import ops


def timestamp(name: str | None = None) -> Any:
    """The seconds since 1970, when the op runs."""
    return ops.Timestamp(name=name)


def tuple(tensors: Any, control_inputs: Any = None, name: str | None = None) -> list[Any]:
    """The same tensors, none of which is ready until all are and `control_inputs` have run."""
    if tf.executing_eagerly():
        return tensors
    items = [x if x is None or isinstance(x, tf.Operation) else tf.identity(x) for x in tensors]
    gate = tf.group(*[x for x in items if x is not None], *(control_inputs or ()), name=name)
    with tf.control_dependencies([gate]):
        return [tf.identity(x) if tf.is_tensor(x) else x and tf.no_op() for x in items]
