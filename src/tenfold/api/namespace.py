"""Namespaces whose names are imported on first use, which keeps `import tenfold` quick."""

import importlib
import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

DTYPES = """
    DType as_dtype bfloat16 bool complex64 complex128 double float16 float32 float64 half int8 int16
    int32 int64 qint8 qint16 qint32 quint8 quint16 resource string uint8 uint16 uint32 uint64
    variant
"""
_ELEMENTS = """
    abs acos acosh add add_n asin asinh atan atan2 atanh cos cosh divide equal exp floor greater
    greater_equal less less_equal logical_and logical_not logical_or maximum minimum multiply
    negative not_equal pow realdiv round scalar_mul sigmoid sign sin sinh sqrt square subtract tan
    tanh truediv truncatediv truncatemod
"""
_REDUCTIONS = """
    argmax argmin cumsum reduce_all reduce_any reduce_logsumexp reduce_max reduce_mean reduce_min
    reduce_prod reduce_sum
"""
_SHAPING = """
    batch_to_space broadcast_dynamic_shape broadcast_static_shape broadcast_to concat ensure_shape
    expand_dims guarantee_const identity identity_n is_symbolic_tensor newaxis pad
    parallel_stack rank repeat required_space_to_batch_paddings reshape reverse reverse_sequence
    roll shape shape_n size space_to_batch space_to_batch_nd split squeeze stack stop_gradient tile
    transpose unstack
"""
_INDEXING = """
    boolean_mask dynamic_partition dynamic_stitch gather gather_nd scatter_nd slice strided_slice
    tensor_scatter_nd_add tensor_scatter_nd_max tensor_scatter_nd_min tensor_scatter_nd_sub
    tensor_scatter_nd_update unravel_index where
"""

# Each module's names, separated by spaces. A name that ends in ":" is the module itself.
TOP_LEVEL = {
    "alias.keras": "keras:",
    "alias.keras_parts": "initializers losses metrics optimizers",
    "api.audio": "audio:",
    "api.autodiff": "autodiff:",
    "api.autograph": "autograph:",
    "api.bitwise": "bitwise:",
    "api.clipping": "clip_by_global_norm clip_by_norm clip_by_value",
    "api.compat": "compat:",
    "api.config": "config: device",
    "api.constants": "constant convert_to_tensor is_tensor",
    "api.creation": (
        "eye fill linspace meshgrid one_hot ones ones_like range sequence_mask zeros zeros_like"
    ),
    "api.data": "data:",
    "api.debugging": "debugging: Assert assert_equal assert_greater assert_less assert_rank",
    "api.distribute": "distribute:",
    "api.dtypes": "dtypes: bitcast cast complex saturate_cast",
    "api.experimental": "experimental:",
    "api.feature_column": "feature_column:",
    "api.gradients": "AggregationMethod RegisterGradient gradients hessians no_gradient",
    "api.graph_util": "graph_util: import_graph_def",
    "api.image": "image:",
    "api.image._boxes": "extract_volume_patches",
    "api.indexing": _INDEXING,
    "api.initializers": """
        constant_initializer ones_initializer random_normal_initializer random_uniform_initializer
        zeros_initializer
    """,
    "api.internal": "__internal__:",
    "api.io": "io:",
    "api.io._decoding": "fingerprint",
    "api.linalg": "linalg:",
    "api.linalg.matrices": "norm",
    "api.linalg.products": "einsum matmul tensordot",
    "api.linalg.solvers": "eig eigvals matrix_square_root",
    "api.logger": "get_logger",
    "api.lookup": "lookup:",
    "api.math": "math:",
    "api.math.elements": _ELEMENTS,
    "api.math.reductions": _REDUCTIONS,
    "api.math.segments": "histogram_fixed_width histogram_fixed_width_bins",
    "api.module": "Module",
    "api.nest": "nest:",
    "api.nn": "nn:",
    "api.nn._ctc": "edit_distance",
    "api.ordering": "timestamp tuple",
    "api.printing": "print",
    "api.profiler": "profiler:",
    "api.quantization": "quantization:",
    "api.queue": "queue:",
    "api.ragged": "ragged:",
    "api.random": "random:",
    "api.raw_ops": "raw_ops:",
    "api.saved_model": "saved_model:",
    "api.scopes": "control_dependencies executing_eagerly get_current_name_scope name_scope",
    "api.sets": "sets:",
    "api.shaping": _SHAPING,
    "api.signal": "signal:",
    "api.sorting": "approx_top_k argsort searchsorted sort unique unique_with_counts",
    "api.sparse": "sparse:",
    "api.static_values": "get_static_value",
    "api.strings": "strings: as_string",
    "api.summary": "summary:",
    "api.sysconfig": "sysconfig:",
    "api.tensor_protos": "make_ndarray make_tensor_proto",
    "api.test": "test:",
    "api.train": "train:",
    "api.types": "types:",
    "api.version": "version:",
    "base.device_names": "DeviceSpec",
    "base.dtypes": DTYPES,
    "base.errors": "errors:",
    "base.shapes": "TensorShape",
    "capi.libraries": "load_library load_op_library",
    "core.gradients": "IndexedSlices",
    "core.graph": "Graph Operation",
    "core.tensor": "Tensor register_tensor_conversion_function",
    "datasets.optional": "OptionalSpec",
    "frontend.autodiff.custom": "custom_gradient grad_pass_through recompute_grad",
    "frontend.autodiff.tape": "GradientTape UnconnectedGradients",
    "frontend.callbacks": "numpy_function py_function",
    "frontend.composite": "RaggedTensor SparseTensor",
    "frontend.control_flow": "case cond group no_op switch_case while_loop",
    "frontend.function": "function",
    "frontend.mapping": "foldl foldr map_fn scan vectorized_map",
    "frontend.specs": """
        IndexedSlicesSpec RaggedTensorSpec SparseTensorSpec TensorSpec TypeSpec type_spec_from_value
    """,
    "frontend.tensor_array": "TensorArray TensorArraySpec",
    "frontend.tracing": "init_scope inside_function",
    "frontend.variable": """
        Variable VariableAggregation VariableSynchronization variable_creator_scope
    """,
}

NAMES = os.path.join(os.path.dirname(__file__), "tensorflow_names.txt")
OUT_OF_SCOPE = ("lite", "tpu")
_REMOVED = ("contrib", "estimator", "examples")


@cache
def _tensorflow_names() -> dict[str, str]:
    """The names in each of TensorFlow's namespaces, separated by white space."""
    with open(NAMES, encoding="utf-8") as file:
        return dict(block.split("\n", 1) for block in file.read().split("\n\n"))


def _in_tensorflow(path: str, name: str) -> bool:
    return name in _tensorflow_names().get(path, "").split()


def _why_missing(path: str, name: str) -> str:
    is_top = path in ("tf", "tf.compat.v1")
    if is_top and name in OUT_OF_SCOPE:
        return f"{path}.{name} is out of Tenfold's scope"
    if _in_tensorflow(path, name):
        return f"TensorFlow has {path}.{name}, but Tenfold does not"
    if _in_tensorflow(old := path.replace("tf", "tf.compat.v1", 1), name):
        return f"it is a name of TensorFlow 1, which TensorFlow 2.22 keeps as {old}.{name}"
    if is_top and name in _REMOVED:
        return f"{path}.{name} is not in TensorFlow 2.22, and is out of Tenfold's scope"
    return "TensorFlow 2.22 has no such name either"


def _refuse(module: str, name: str) -> Any:
    inner = module.split(".")[2:]  # after `tenfold.api`; the top level may be named `tensorflow`
    path = ".".join(["tf", *inner]).replace(".compat.v2", "")
    if module.startswith("tensorflow.") and not name.startswith("_"):
        raise AttributeError(f"Tenfold has only a part of the private {module}, and not {name!r}")
    reason = "" if name.startswith("_") else f": {_why_missing(path, name)}"
    raise AttributeError(f"module {module!r} has no attribute {name!r}{reason}")


def lazy(
    scope: dict[str, Any], table: dict[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for the module whose globals are `scope`."""
    scope["_homes"] = homes = {
        name.removesuffix(":"): (f"tenfold.{module}", name.endswith(":"))
        for module, names in table.items()
        for name in names.split()
    }

    def find(name: str) -> Any:
        if name not in homes:
            _refuse(scope["__name__"], name)
        home, is_module = homes[name]
        module = importlib.import_module(home)
        if is_module and home.startswith("tenfold.api."):
            vars(module).setdefault("__getattr__", partial(_refuse, home))
        return scope.setdefault(name, module if is_module else getattr(module, name))

    return find, lambda: sorted(homes)
