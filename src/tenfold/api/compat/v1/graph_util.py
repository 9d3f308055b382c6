"""`tf.compat.v1.graph_util`."""

from tenfold.api.graph_util import import_graph_def
from tenfold.saving.freezing import convert_variables_to_constants, extract_sub_graph

__all__ = ["convert_variables_to_constants", "extract_sub_graph", "import_graph_def"]
