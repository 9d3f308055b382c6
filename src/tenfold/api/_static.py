"""Reading what is known of arguments before a graph runs, so that fewer ops are needed."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tenfold.api.constants import convert_to_tensor
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.defaults import SCOPE, defaults
from tenfold.core.inference import static_value
from tenfold.core.tensor import EagerTensor, Tensor, has_tensors


def as_tensor(value: Any, dtype: Any = None, hint: Any = None) -> Any:
    if type(value) is EagerTensor and dtype is None:
        return value
    return convert_to_tensor(value, dtype, hint)


def as_tensors(*values: Any, hint: Any = None) -> list[Any]:
    """Tensors of one dtype: that of the first value that has one."""
    typed = (x for x in values if isinstance(x, Tensor) or hasattr(type(x), "__tf_tensor__"))
    dtype = as_tensor(next(typed, values[0]), hint=hint).dtype.base_dtype
    return [as_tensor(value, dtype) for value in values]


def known(value: Any) -> Any:
    """A Python number or list with this value, or None if only a run would tell."""
    if type(value) is int:
        return value
    if isinstance(value, list | tuple):
        items = [known(item) for item in value]
        return None if None in items else items
    found = static_value(value) if isinstance(value, Tensor) else value
    if hasattr(type(found), "__tf_tensor__"):
        return known(as_tensor(found))
    return None if found is None else np.asarray(found).tolist()


def rank_of(x: Any) -> int | None:
    if type(x) is EagerTensor and type(x._value) is np.ndarray:
        return x._value.ndim
    return x.shape.rank


def needed_rank(x: Any, function: str) -> int:
    if (rank := rank_of(x)) is None:
        raise ValueError(f"{function} needs to know the rank of {x!r}")
    return rank


@lru_cache(1024)
def _eager_vector(values: tuple[int, ...]) -> EagerTensor:
    return EagerTensor(np.array(values, np.int32), dtypes.int32)


def index_vector(values: Sequence[int]) -> Any:
    """Axes as an op's input. Converting them anew would cost as much as a small op."""
    is_plain = defaults.graph is None and SCOPE.asked is None
    return _eager_vector(tuple(values)) if is_plain else np.array(values, np.int32)


def shape_tensor(shape: Any) -> Any:
    """A shape as an op's input. An empty list is a vector of integers here."""
    sizes = (
        shape if isinstance(shape, list | tuple | np.ndarray) and np.iterable(shape) else [shape]
    )
    is_wide = any(isinstance(n, int | np.integer) and abs(int(n)) >= 2**31 for n in sizes)
    tensor = as_tensor(shape, hint=dtypes.int64 if is_wide else dtypes.int32)
    # TensorFlow casts a list that holds float tensors, and refuses any other floats.
    is_cast = tensor.dtype.is_floating and sizes is shape and has_tensors(shape)
    return as_tensor(shape, dtypes.int32) if is_cast else tensor


def all_axes(x: Any) -> Any:
    rank = rank_of(x)
    return ops.Range(0, ops.Rank(x), 1) if rank is None else index_vector(range(rank))


def scalar_like(value: Any, x: Any) -> Any:
    return as_tensor(np.array(value).astype(x.dtype.base_dtype.numpy), x.dtype.base_dtype)
