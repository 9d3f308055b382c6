"""`tf.experimental`."""

from tenfold.api import namespace as _namespace

__getattr__, __dir__ = _namespace.lazy(
    globals(),
    {
        "api.experimental.asynchrony": "async_clear_error async_scope",
        "api.experimental.dispatching": """
            dispatch_for_api dispatch_for_binary_elementwise_apis
            dispatch_for_unary_elementwise_apis unregister_dispatch_for
        """,
        "api.experimental.dlpack": "dlpack:",
        "api.experimental.dtensor": "dtensor:",
        "api.experimental.extension_types": """
            BatchableExtensionType ExtensionType ExtensionTypeSpec
        """,
        "api.experimental.ragged_shape": "DynamicRaggedShape",
        "api.experimental.structured": "RowPartition StructuredTensor",
        "datasets.optional": "Optional",
        "api.experimental.numpy": "numpy:",
        "capi.filesystems.loading": "register_filesystem_plugin",
    },
)
