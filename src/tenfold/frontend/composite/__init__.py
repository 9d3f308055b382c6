"""Sparse and ragged tensors: values that are made of several dense tensors."""

from typing import Any

from tenfold.frontend.composite.ragged import RaggedTensor, as_rows, count_rows
from tenfold.frontend.composite.sparse import SPARSE_PARTS, SparseTensor, sparse_parts


def _rebuilt(name: str, state: dict[str, Any]) -> Any:
    composite = object.__new__(globals()[name])
    vars(composite).update(state)
    return composite


# Keras knows these classes by their module's name. Pickle then needs another way to find them.
for _class, _module in {RaggedTensor: "ragged_tensor", SparseTensor: "sparse_tensor"}.items():
    _class.__module__ = f"tenfold.tensorflow.python.{_module}"
    _class.__reduce__ = lambda self: (_rebuilt, (type(self).__name__, vars(self)))  # type: ignore[method-assign]
