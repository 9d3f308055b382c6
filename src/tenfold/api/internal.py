"""`tf.__internal__`, and the other private names that Keras uses."""

from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any, NamedTuple

from tenfold.api.constants import is_tensor
from tenfold.api.namespace import lazy
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.inference import static_value
from tenfold.core.tensor import EagerTensor as EagerTensor
from tenfold.core.tensor import TensorLike, to_tensor
from tenfold.frontend.control_flow import cond
from tenfold.frontend.specs import composite_spec
from tenfold.frontend.tracing import FuncGraph as FuncGraph
from tenfold.frontend.tracking import AutoTrackable, DictWrapper, Trackable
from tenfold.runtime.contexts.context import current_context
from tenfold.runtime.routine import Routine

is_tf_type = is_tensor
_DictWrapper = DictWrapper


class _CompositeType(type):
    def __instancecheck__(cls, value: Any) -> bool:
        if cls is CompositeTensor:
            return composite_spec(value) is not None
        return super().__instancecheck__(value)


class CompositeTensor(metaclass=_CompositeType):
    """For `isinstance`: any value that is made of dense tensors."""


def _smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: Any = None) -> Any:
    """`tf.cond`, but only one branch is traced if the condition is known."""
    known = static_value(pred) if isinstance(pred, TensorLike) else pred
    return cond(pred if known is None else bool(known), true_fn, false_fn, name)


def _untracked(method: Callable[..., Any]) -> Callable[..., Any]:
    """What the method assigns to its object's attributes is not saved with that object."""

    @wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = getattr(self, "_self_setattr_tracking", True)
        self._self_setattr_tracking = False
        try:
            return method(self, *args, **kwargs)
        finally:
            self._self_setattr_tracking = before

    return call


__getattr__, _ = lazy(globals(), {"api.distribute.internal": "distribute:"})
eager_context = SimpleNamespace(eager_mode=lambda: defaults.using("graph", None))
smart_cond = SimpleNamespace(smart_cond=_smart_cond)
tf2 = SimpleNamespace(enabled=lambda: type(defaults).graph is None)
tracking = SimpleNamespace(
    AutoTrackable=AutoTrackable, Trackable=Trackable, no_automatic_dependency_tracking=_untracked
)
types = SimpleNamespace(Tensor=TensorLike)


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
