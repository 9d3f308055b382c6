"""Building the default graph, and its collections."""

from typing import Any

import numpy as np

from tenfold.api import raw_ops, scopes
from tenfold.api.compat.v1 import dimensions
from tenfold.base.shapes import TensorShape
from tenfold.core.graph import (
    build_by_default,
    get_default_graph,
    graph_being_built,
    outermost_graph,
)
from tenfold.core.inference import static_shape
from tenfold.core.tensor import Tensor
from tenfold.frontend.composite import SparseTensor
from tenfold.frontend.control_flow import use_control_flow_v2


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    VARIABLES = GLOBAL_VARIABLES
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    GLOBAL_STEP = "global_step"
    TABLE_INITIALIZERS = "table_initializer"
    ASSET_FILEPATHS = "asset_filepaths"
    LOSSES = "losses"
    REGULARIZATION_LOSSES = "regularization_losses"
    SUMMARIES = "summaries"
    UPDATE_OPS = "update_ops"
    TRAIN_OP = "train_op"
    INIT_OP = "init_op"
    LOCAL_INIT_OP = "local_init_op"
    SAVERS = "savers"
    QUEUE_RUNNERS = "queue_runners"


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Any:
    """A tensor that every run which needs it must feed."""
    if graph_being_built() is None:
        raise RuntimeError("tf.placeholder() is not compatible with eager execution.")
    return raw_ops.Placeholder(dtype=dtype, shape=shape, name=name)


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Any:
    """A sparse tensor whose three parts must be fed."""
    known = static_shape(shape) if isinstance(shape, Tensor) else TensorShape(shape)
    indices, values, sizes = (name and f"{name}/{x}" for x in ("indices", "values", "shape"))
    if known.is_fully_defined():
        dense_shape = placeholder_with_default(
            np.array(known.as_list(), np.int64), [known.rank], sizes
        )
    else:
        dense_shape = placeholder("int64", [known.rank], sizes)
    result = SparseTensor(
        placeholder("int64", [None, known.rank], indices),
        placeholder(dtype, [None], values),
        dense_shape,
    )
    result.set_shape(known)
    return result


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Any:
    return raw_ops.PlaceholderWithDefault(input=input, shape=TensorShape(shape), name=name)


def add_to_collection(name: str, value: Any) -> None:
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    get_default_graph().add_to_collections(names, value)


def get_collection(key: str, scope: str | None = None) -> list[Any]:
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: str) -> list[Any]:
    return get_default_graph().get_collection_ref(key)


def global_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def _group(operations: list[Any], name: str) -> Any:
    graph = get_default_graph()
    with graph.control_dependencies(operations):
        return graph.add("NoOp", name=name)


def variables_initializer(var_list: list[Any], name: str = "init") -> Any:
    return _group([variable.initializer for variable in var_list], name)


def global_variables_initializer() -> Any:
    return variables_initializer(global_variables())


def local_variables_initializer() -> Any:
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Any:
    return _group(get_collection(GraphKeys.TABLE_INITIALIZERS), name)


def disable_eager_execution() -> None:
    """From now on, ops outside any graph join the default graph."""
    build_by_default(True)


def enable_eager_execution() -> None:
    build_by_default(False)


def disable_v2_behavior() -> None:
    """Builds graphs by default, and gives shapes their old items."""
    disable_eager_execution()
    disable_control_flow_v2()
    dimensions.disable_v2_tensorshape()


def enable_v2_behavior() -> None:
    enable_eager_execution()
    enable_control_flow_v2()
    dimensions.enable_v2_tensorshape()


def executing_eagerly_outside_functions() -> bool:
    """Whether ops run at once outside all the functions that are being traced."""
    return outermost_graph() is None


def resource_variables_enabled() -> bool:
    return True


def enable_control_flow_v2() -> None:
    use_control_flow_v2(True)


def disable_control_flow_v2() -> None:
    """From now on, a graph's `cond` and `case` give the item of a list of one."""
    use_control_flow_v2(False)


def enable_resource_variables() -> None:
    """Every variable that Tenfold makes is a resource already."""


def name_scope(name: str | None, default_name: str | None = None, values: Any = None) -> Any:
    """Puts "name/" before the names of ops and variables."""
    return scopes.name_scope((default_name or "") if name is None else name)
