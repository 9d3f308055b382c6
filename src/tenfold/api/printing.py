"""`tf.print`: printing that happens whenever a graph runs, not when it is traced."""

from __future__ import annotations

import pprint
import sys
from typing import Any

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import Tensor, to_tensor
from tenfold.frontend import nest
from tenfold.frontend.composite import SPARSE_PARTS, RaggedTensor, SparseTensor
from tenfold.strategies.values import PerReplica

_PLACE = "{\0}"


class _Verbatim(str):
    __repr__ = str.__str__


def _stream_name(stream: Any) -> str:
    if stream is None or stream is sys.stderr or stream is sys.__stderr__:
        return "stderr"
    if stream is sys.stdout or stream is sys.__stdout__:
        return "stdout"
    if isinstance(stream, str) and stream.startswith("file://"):
        return stream
    raise ValueError(f"output_stream must be sys.stdout or sys.stderr, not {stream!r:.80}")


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int | None = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Any:
    """Prints values and tensors, with `summarize` elements at each end of an axis (-1: all)."""
    tensors: list[Any] = []

    def template(leaf: Any) -> Any:
        if isinstance(leaf, SparseTensor):
            parts = [f"{part}={template(getattr(leaf, part))}" for part in SPARSE_PARTS]
            return f"SparseTensor({', '.join(parts).replace('dense_shape', 'shape')})"
        if isinstance(leaf, RaggedTensor):
            values, splits = template(leaf.values), template(leaf.row_splits)
            return _Verbatim(f"tf.RaggedTensor(values={values}, row_splits={splits})")
        if isinstance(leaf, PerReplica):
            return PerReplica(nest.map_leaves(template, leaf.values))
        if not isinstance(leaf, Tensor) and not hasattr(type(leaf), "__tf_tensor__"):
            return leaf
        tensors.append(to_tensor(leaf))
        return _Verbatim(_PLACE)

    shown = [nest.map_leaves(template, item) for item in inputs]
    text = sep.join(item if isinstance(item, str) else pprint.pformat(item) for item in shown)
    if text == _PLACE and tensors[0].dtype is dtypes.string and tensors[0].shape.rank == 0:
        line = tensors[0]
    else:
        count = 3 if summarize is None else summarize
        line = ops.StringFormat(tensors, template=text, placeholder=_PLACE, summarize=count)
    return ops.PrintV2(line, output_stream=_stream_name(output_stream), end=end, name=name)
