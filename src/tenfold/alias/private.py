"""The few of TensorFlow's private modules that Keras and programs import, under the alias."""

import importlib
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tenfold.api.namespace import DTYPES, lazy

_ROOTS = ("compiler", "core", "python")
_NAMES = "alias.private_names"
_FAMILIES = "array check clip control_flow math random state"
_PROTOS = """
    example.example example.feature framework.attr_value framework.function framework.graph
    framework.node_def framework.op_def framework.summary framework.tensor framework.tensor_shape
    framework.types framework.variable framework.versions protobuf.config protobuf.meta_graph
    protobuf.rewriter_config protobuf.saved_model protobuf.saved_object_graph protobuf.saver
    protobuf.struct protobuf.trackable_object_graph util.event
"""
# For each module after "tensorflow.", a table as `lazy` takes it, or the module that has its names.
_MODULES: dict[str, Any] = {
    "compiler.tf2xla.python.xla": {_NAMES: "dynamic_update_slice"},
    "python.data.experimental.ops.distribute": {_NAMES: "compute_batch_size"},
    "python.eager.context": {_NAMES: "async_wait context", "api.scopes": "executing_eagerly"},
    "python.framework.config": {
        _NAMES: "disable_op_determinism is_op_determinism_enabled",
        "api.config": "enable_op_determinism",
    },
    "python.framework.tensor_util": {
        _NAMES: "is_tf_type",
        "api.tensor_protos": "make_tensor_proto",
    },
    "python.ops.linalg.sparse.sparse_csr_matrix_ops": {
        _NAMES: """
            csr_sparse_matrix_to_sparse_tensor sparse_matrix_sparse_mat_mul
            sparse_tensor_to_csr_sparse_matrix
        """
    },
    # Programs take the functions of these that are public, which have TensorFlow 1's parameters.
    **{f"python.ops.{name}_ops": "api.compat.v1" for name in _FAMILIES.split()},
    "python.ops.nn": "api.compat.v1.nn",
    "python.ops.nn_ops": "api.compat.v1.nn",
    "python.framework.constant_op": {"api.constants": "constant"},
    "python.client.device_lib": {_NAMES: "list_local_devices"},
    "python.client.session": {"runtime.session": "InteractiveSession Session"},
    "python.eager.def_function": {"frontend.function": "Function function"},
    "python.framework.convert_to_constants": {
        "alias.freezing": "convert_variables_to_constants_v2"
    },
    "python.framework.dtypes": {"base.dtypes": DTYPES},
    "python.framework.graph_util": {
        "saving.freezing": "convert_variables_to_constants extract_sub_graph"
    },
    "python.framework.ops": {
        "api.constants": "convert_to_tensor",
        "api.compat.v1.graphs": "GraphKeys disable_eager_execution name_scope",
        "api.gradients": "RegisterGradient",
        "core.graph": "Graph Operation get_default_graph reset_default_graph",
        "core.tensor": "EagerTensor Tensor",
    },
    "python.framework.tensor_shape": {"base.shapes": "Dimension TensorShape"},
    "python.framework.tensor_spec": {"frontend.specs": "TensorSpec"},
    "python.lib.io.tf_record": "api.compat.v1.python_io",
    "python.platform.gfile": "api.compat.v1.gfile",
    "python.platform.tf_logging": "api.compat.v1.logging",
    "python.saved_model.signature_constants": "api.saved_model",
    "python.saved_model.tag_constants": "api.saved_model",
    "python.ops.variable_scope": "api.compat.v1.variables",
    "python.training.moving_averages": {
        "api.compat.v1.train.averages": "ExponentialMovingAverage assign_moving_average"
    },
    "python.training.optimizer": {"api.compat.v1.train.optimizer": "Optimizer"},
    "python.util.object_identity": {"core.tensor": "Reference"},
    "python.util.nest": "api.nest",
    # Tenfold finds a message by its name alone, whichever file declares it.
    **{f"core.{name}_pb2": "base.protos" for name in _PROTOS.split()},
    "python.trackable.data_structures": {
        "frontend.tracking": "ListWrapper",
        _NAMES: "_DictWrapper",
    },
}


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, _, rest = name.partition(".")
        if root != "tensorflow" or rest.partition(".")[0] not in _ROOTS:
            return None
        if not any(f"{known}.".startswith(f"{rest}.") for known in _MODULES):
            raise ModuleNotFoundError(
                f"No module named {name!r}: TensorFlow's private modules are out of scope",
                name=name,
            )
        return ModuleSpec(name, self, loader_state=rest, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes a blank one."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        scope = vars(module)
        if isinstance(table := _MODULES.get(module.__spec__.loader_state), str):
            scope["__getattr__"] = partial(getattr, importlib.import_module(f"tenfold.{table}"))
        elif table:
            scope["__getattr__"], scope["__dir__"] = lazy(scope, table)


def serve() -> None:
    """Makes them importable, and explains why the others are not."""
    sys.meta_path.insert(0, _Finder())
