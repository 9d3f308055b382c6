"""Graphs, for TensorBoard to draw."""

from typing import Any

from tenfold.api.logger import get_logger
from tenfold.api.summary._kinds import metadata
from tenfold.api.summary._writers import recorded, write
from tenfold.base import protos
from tenfold.core.calling import ops
from tenfold.core.graph import Graph, graph_being_built
from tenfold.runtime.contexts.context import current_context


def graph(graph_data: Any) -> bool:
    """Writes a `tf.Graph` or a `GraphDef`."""
    if graph_being_built() is not None:
        raise ValueError("tf.summary.graph cannot be called while a graph is being built")
    if not isinstance(graph_data, Graph | protos.GraphDef):
        raise ValueError(f"expected a tf.Graph or a GraphDef, not {graph_data!r:.80}")
    graph_def = graph_data.as_graph_def() if isinstance(graph_data, Graph) else graph_data
    data = graph_def.SerializeToString()
    return bool(recorded(0, lambda handle, step: ops.WriteGraphSummary(handle, step, data)))


def trace_on(graph: bool = True, profiler: bool = False, profiler_outdir: Any = None) -> None:
    """Collects the functions that are called from now on."""
    if profiler:
        get_logger().warning("Tenfold writes no profile for TensorBoard: use `tenfold profile`")
    current_context().configure(collects_run_metadata=True)


def trace_off() -> None:
    """Stops collecting, and forgets what was collected."""
    current_context().configure(collects_run_metadata=False)
    current_context().export_run_metadata()


def trace_export(name: str, step: Any = None, profiler_outdir: Any = None) -> None:
    """Writes the graphs that were collected since `trace_on`, and stops collecting."""
    if not current_context().collects_run_metadata:
        raise ValueError("Must enable trace before export through tf.summary.trace_on.")
    called = dict.fromkeys(function.graph for function in current_context().export_run_metadata())
    trace_off()
    graphs = [{"pre_optimization_graph": x.as_graph_def()} for x in called if x is not None]
    data = protos.RunMetadata(function_graphs=graphs).SerializeToString()
    write(name, data, step, metadata("graph_run_metadata_graph", b"1"))
