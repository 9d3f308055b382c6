"""What TensorFlow's private modules have, and no public namespace does."""

from types import SimpleNamespace
from typing import Any, NamedTuple

from tenfold.api.config import LogicalDevice, list_logical_devices
from tenfold.api.constants import is_tensor
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.tracking import DictWrapper
from tenfold.runtime.contexts.context import current_context
from tenfold.runtime.routine import Routine

is_tf_type = is_tensor
_DictWrapper = DictWrapper


def context() -> Any:
    """Keras clears its kernels between sessions. Ours hold no state, so they may stay."""
    return SimpleNamespace(clear_kernel_cache=lambda: None)


def async_wait() -> None:
    current_context().wait()


def is_op_determinism_enabled() -> bool:
    return Routine.is_deterministic


def disable_op_determinism() -> None:
    Routine.is_deterministic = False


def compute_batch_size(dataset: Any) -> Any:
    """The size that was given to the pipeline's last batching step, or -1."""
    while (recipe := getattr(dataset, "_recipe", None)) is not None and recipe.inputs:
        if recipe.op in ("BatchDatasetV2", "PaddedBatchDatasetV2"):
            return to_tensor(recipe.inputs[1], dtypes.int64)
        dataset = None if recipe.op == "UnbatchDataset" else recipe.inputs[0]
    return to_tensor(-1, dtypes.int64)


def dynamic_update_slice(input: Any, update: Any, indices: Any, name: str | None = None) -> Any:
    """`input` with `update` written at `indices`, which are clamped so that it fits."""
    return ops.XlaDynamicUpdateSlice(input, update, indices, name=name)


class _Sparse(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


def sparse_tensor_to_csr_sparse_matrix(indices: Any, values: Any, dense_shape: Any) -> Any:
    return ops.SparseTensorToCSRSparseMatrix(indices, values, dense_shape)


def sparse_matrix_sparse_mat_mul(a: Any, b: Any, type: Any) -> Any:
    return ops.SparseMatrixSparseMatMul(a, b, type=type)


def csr_sparse_matrix_to_sparse_tensor(sparse_matrix: Any, type: Any) -> _Sparse:
    return _Sparse(*ops.CSRSparseMatrixToSparseTensor(sparse_matrix, type=type))


def list_local_devices(session_config: Any = None) -> list[LogicalDevice]:
    """Each device's `name` and `device_type`."""
    return list_logical_devices()
