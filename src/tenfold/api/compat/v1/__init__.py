"""`tf.compat.v1`: the top level's names, and those for graphs and sessions."""

from tenfold.api import namespace as _namespace
from tenfold.api.compat.v1 import aliases as _aliases
from tenfold.api.version import __version__

_PROTOS = """
    AttrValue ConfigProto GPUOptions GraphDef GraphOptions MetaGraphDef NameAttrList NodeDef
    OptimizerOptions RunMetadata RunOptions TensorInfo
    Event HistogramProto SessionLog Summary SummaryMetadata
"""
_GRAPHS = """
    disable_control_flow_v2 enable_control_flow_v2 executing_eagerly_outside_functions
    resource_variables_enabled
    GraphKeys add_to_collection disable_eager_execution disable_v2_behavior enable_eager_execution
    get_collection get_collection_ref global_variables global_variables_initializer local_variables
    local_variables_initializer placeholder placeholder_with_default tables_initializer
    trainable_variables variables_initializer add_to_collections enable_resource_variables
    enable_v2_behavior model_variables moving_average_variables name_scope sparse_placeholder
"""
_INITIALIZERS = """
    constant_initializer glorot_normal_initializer glorot_uniform_initializer ones_initializer
    orthogonal_initializer uniform_unit_scaling_initializer
    random_normal_initializer random_uniform_initializer truncated_normal_initializer
    variance_scaling_initializer zeros_initializer
"""
_VARIABLES = """
    AUTO_REUSE Variable VariableScope assign assign_add assign_sub get_local_variable get_variable
    get_variable_scope is_variable_initialized report_uninitialized_variables scatter_add
    scatter_sub scatter_update variable_scope scatter_div scatter_max scatter_min scatter_mul
    scatter_nd_add scatter_nd_sub scatter_nd_update
"""
_FUNCTIONS = """
    Print batch_gather colocate_with div setdiff1d sparse_to_dense to_bfloat16 to_complex64
    to_complex128 to_double to_float to_int32 to_int64 where convert_to_tensor_or_sparse_tensor
    cond no_regularizer while_loop
"""

# Of two modules with one name, the later wins.
__getattr__, __dir__ = _namespace.lazy(
    globals(),
    {
        **_namespace.TOP_LEVEL,
        "api.compat.v1.aliases": " ".join(_aliases.TOP_LEVEL),
        "api.compat.v1.dimensions": """
            dimension_at_index dimension_value disable_v2_tensorshape enable_v2_tensorshape
        """,
        "api.compat.v1.app": "app:",
        "api.compat.v1.data": "data:",
        "api.compat.v1.debugging": "debugging:",
        "api.compat.v1.random": "random:",
        "api.compat.v1.sparse": "sparse:",
        "api.compat.v1.python_io": "python_io:",
        "api.compat.v1.flags": "flags:",
        "api.compat.v1.initializers": "initializers:",
        "api.compat.v1.old_homes": "manip spectral",
        "api.compat.v1.ragged": "ragged:",
        "api.compat.v1.strings": "strings: string_split",
        "api.compat.v1.templates": "make_template",
        "runtime.session_values": "SparseTensorValue",
        "api.compat.v1.functions": _FUNCTIONS,
        "api.compat.v1.graph_util": "graph_util:",
        "api.compat.v1.image": "image:",
        "api.compat.v1.initial_values": _INITIALIZERS,
        "api.compat.v1.io": "io:",
        "api.compat.v1.distributions": "distributions:",
        "api.compat.v1.layers": "layers:",
        "api.compat.v1.test": "test:",
        "api.compat.v1.logging": "logging:",
        "api.compat.v1.losses": "losses:",
        "api.compat.v1.math": "math:",
        "api.compat.v1.metrics": "metrics:",
        "api.compat.v1.nn": "nn:",
        "api.compat.v1.variables": _VARIABLES,
        "base.shapes": "Dimension TensorShape",
        "api.compat.v1.gfile": "gfile:",
        "api.compat.v1.graphs": _GRAPHS,
        "api.compat.v1.saved_model": "saved_model:",
        "api.compat.v1.summary": "summary:",
        "api.compat.v1.train": "train:",
        "api.compat.v1.wrapped": "wrap_function",
        "base.protos": _PROTOS,
        "core.graph": f"{_namespace.TOP_LEVEL['core.graph']} get_default_graph reset_default_graph",
        "frontend.control_flow": _namespace.TOP_LEVEL["frontend.control_flow"]
        + " control_flow_v2_enabled",
        "runtime.session": "InteractiveSession Session get_default_session",
    },
)
