# Written by tools/list_names.py.

from tenfold.api.experimental import dlpack as dlpack
from tenfold.api.experimental import dtensor as dtensor
from tenfold.api.experimental import numpy as numpy
from tenfold.api.experimental.asynchrony import async_clear_error as async_clear_error
from tenfold.api.experimental.asynchrony import async_scope as async_scope
from tenfold.api.experimental.dispatching import dispatch_for_api as dispatch_for_api
from tenfold.api.experimental.dispatching import (
    dispatch_for_binary_elementwise_apis as dispatch_for_binary_elementwise_apis,
)
from tenfold.api.experimental.dispatching import (
    dispatch_for_unary_elementwise_apis as dispatch_for_unary_elementwise_apis,
)
from tenfold.api.experimental.dispatching import unregister_dispatch_for as unregister_dispatch_for
from tenfold.api.experimental.extension_types import (
    BatchableExtensionType as BatchableExtensionType,
)
from tenfold.api.experimental.extension_types import ExtensionType as ExtensionType
from tenfold.api.experimental.extension_types import ExtensionTypeSpec as ExtensionTypeSpec
from tenfold.api.experimental.ragged_shape import DynamicRaggedShape as DynamicRaggedShape
from tenfold.api.experimental.structured import RowPartition as RowPartition
from tenfold.api.experimental.structured import StructuredTensor as StructuredTensor
from tenfold.capi.filesystems.loading import (
    register_filesystem_plugin as register_filesystem_plugin,
)
from tenfold.datasets.optional import Optional as Optional
