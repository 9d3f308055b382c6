"""`tenfold.extend`: the runtime's own interfaces, which TensorFlow has only in C and C++."""

from tenfold.api.namespace import lazy

__getattr__, __dir__ = lazy(
    globals(),
    {
        "core.attributes": "FLOATS INTEGERS NUMBERS one_of",
        "core.file_policy": "Connects Reads Writes",
        "core.plugin_ops": "register_op",
        "frontend.descriptions": "debug_string device_dimensions summarize",
        "frontend.op_builder": "OpBuilder Trace attrs_proto",
        "prims": "prims:",
        "runtime.collectives.groups": "Collectives collectives",
        "runtime.contexts.context": "Context Policy current_context",
        "runtime.contexts.custom": "CustomDevice OpCall",
        "runtime.contexts.executors": "Cancellation Executor current_cancellation",
        "runtime.graph_items": "GraphItem",
        "runtime.contexts.library": "FunctionLibrary",
        "runtime.optimizers": "register_optimizer",
        "runtime.contexts.parallel": "ParallelDevice",
        "runtime.contexts.plugged": "register_devices",
        "runtime.contexts.routing": "copy_to_device",
        "runtime.contexts.watching": "FinishedOp FirstNanDevice LoggingDevice",
    },
)
__all__ = __dir__()
