"""`tf.compat.v1.strings`, whose splits are sparse."""

from typing import Any

import tenfold as _tf
from tenfold.api.compat.v1 import aliases as _aliases
from tenfold.core.calling import ops as _ops

_TABLE = {"length": "strings.length input name unit"}

__getattr__, __dir__ = _aliases.namespace(globals(), _TABLE, "strings")


def _is_sparse(result_type: str) -> bool:
    if result_type not in ("SparseTensor", "RaggedTensor"):
        raise ValueError("result_type must be 'RaggedTensor' or 'SparseTensor'")
    return result_type == "SparseTensor"


def split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> Any:
    """Splits each string at `sep`, by default at runs of white space."""
    input = source if input is None else input
    if not isinstance(input, _tf.RaggedTensor) and _tf.convert_to_tensor(input).shape.rank == 0:
        input = _tf.expand_dims(input, 0)
    words = _tf.strings.split(input, sep, maxsplit, name)
    return words.to_sparse() if _is_sparse(result_type) else words


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> Any:
    """Splits each string of a vector at any byte of `sep`, by default at spaces."""
    sep = next(each for each in (sep, delimiter, " ") if each is not None)
    words = _tf.SparseTensor(*_ops.StringSplit(source, sep, skip_empty=skip_empty, name=name))
    return words if _is_sparse(result_type) else _tf.RaggedTensor.from_sparse(words)
