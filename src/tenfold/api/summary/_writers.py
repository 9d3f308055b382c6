"""Summary writers, and what decides whether and at which step a summary is written."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

from tenfold.api.scopes import name_scope
from tenfold.api.static_values import get_static_value
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.defaults import Defaults, defaults
from tenfold.core.graph import outermost_graph
from tenfold.core.resources import ANONYMOUS
from tenfold.core.tensor import to_tensor
from tenfold.frontend.control_flow import cond
from tenfold.frontend.tracing import init_scope
from tenfold.runtime.collectives.workers import joined
from tenfold.strategies.strategy import get_replica_context

# Graph collections: the ops that open files, and those that write to them.
INITIALIZERS, WRITES = "_SUMMARY_WRITER_V2", "_SUMMARY_V2"


class _State(Defaults):
    writer: Any = None
    step: Any = None
    condition: Any = True


_state = _State()


class SummaryWriter:
    """Where summaries go. This class itself discards them."""

    def set_as_default(self, step: Any = None) -> None:
        """Makes it this thread's writer from now on."""

    @contextmanager
    def as_default(self, step: Any = None) -> Iterator["SummaryWriter"]:
        """Makes it this thread's writer within a block, and `step` the default step."""
        yield self

    def init(self) -> Any:
        """In a graph, the op that opens the file."""

    def flush(self) -> Any:
        """Writes what is queued."""

    def close(self) -> Any:
        """Flushes, and closes the file."""


class _FileWriter(SummaryWriter):
    def __init__(self, name: str | None, *settings: Any) -> None:
        graph, self._is_closed = outermost_graph(), False
        with init_scope():
            shared_name = ANONYMOUS if graph is None else name or ""
            self.handle = ops.SummaryWriter(shared_name=shared_name)
            self._initializer = ops.CreateSummaryFileWriter(self.handle, *settings)
        if graph is not None:
            graph.add_to_collection(INITIALIZERS, self._initializer)

    def _require_open(self) -> None:
        if self._is_closed:
            raise RuntimeError("SummaryWriter is already closed")

    def set_as_default(self, step: Any = None) -> None:
        self._require_open()
        _state.writer, _state.step = self, _state.step if step is None else step

    @contextmanager
    def as_default(self, step: Any = None) -> Iterator[SummaryWriter]:
        self._require_open()
        with _state.using("writer", self), ExitStack() as scopes:
            if step is not None:
                scopes.enter_context(_state.using("step", step))
            try:
                yield self
            finally:
                self.flush()

    def init(self) -> Any:
        self._require_open()
        return self._initializer

    def flush(self) -> Any:
        return None if self._is_closed else ops.FlushSummaryWriter(self.handle)

    def close(self) -> Any:
        if self._is_closed:
            return None
        self._is_closed = defaults.graph is None
        return ops.CloseSummaryWriter(self.handle)


def create_file_writer(
    logdir: Any,
    max_queue: Any = None,
    flush_millis: Any = None,
    filename_suffix: Any = None,
    name: str | None = None,
    experimental_trackable: bool = False,
    experimental_mesh: Any = None,
) -> SummaryWriter:
    """A writer to a new event file in the folder `logdir`. Only the first worker has one."""
    if logdir is None:
        raise ValueError("`logdir` cannot be None")
    if experimental_trackable or experimental_mesh is not None:
        raise NotImplementedError("Tenfold's summary writers cannot be saved or sharded")
    if joined().rank:
        return SummaryWriter()
    return _FileWriter(
        name,
        os.fspath(logdir) if isinstance(logdir, os.PathLike) else logdir,
        10 if max_queue is None else max_queue,
        120_000 if flush_millis is None else flush_millis,
        ".v2" if filename_suffix is None else filename_suffix,
    )


def create_noop_writer() -> SummaryWriter:
    """A writer that discards everything."""
    return SummaryWriter()


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> Any:
    """Flushes `writer`, or else the default one."""
    writer = _state.writer if writer is None else writer
    if not isinstance(writer, SummaryWriter | None):
        raise ValueError(f"expected a SummaryWriter, not {writer!r:.80}")
    return ops.NoOp() if writer is None else writer.flush()


@contextmanager
def record_if(condition: Any) -> Iterator[None]:
    """Within this, summaries are written only if `condition`, or what it returns, holds."""
    with _state.using("condition", condition):
        yield


def should_record_summaries() -> Any:
    """Whether a summary would be written now. Of several replicas, only the first writes."""
    if _state.writer is None or joined().rank:
        return to_tensor(False)
    replica = get_replica_context()
    if replica is not None and get_static_value(replica.replica_id_in_sync_group):
        return to_tensor(False)
    return to_tensor(_state.condition() if callable(_state.condition) else _state.condition)


def get_step() -> Any:
    """This thread's default step, or None."""
    return _state.step


def set_step(step: Any) -> None:
    """Sets this thread's default step. A function that is traced follows it if it is a variable."""
    _state.step = step


@contextmanager
def summary_scope(
    name: str | None, default_name: str = "summary", values: Any = None
) -> Iterator[tuple[str, str]]:
    """Gives the tag for `name` within the present name scope, and a scope for its ops."""
    name = name or default_name
    graph = defaults.graph
    tag = (defaults.scope if graph is None else graph._scope) + name
    with name_scope(
        re.sub(r"^[^A-Za-z0-9.]+|[^\w./-]", "", name, flags=re.A) or "summary"
    ) as scope:
        yield tag, scope


def recorded(step: Any, write_op: Callable[[Any, Any], Any]) -> Any:
    """Calls `write_op(handle, step)` if summaries are on, and gives whether they were."""
    if (writer := _state.writer) is None:
        return to_tensor(False)
    step = _state.step if step is None else step

    def record() -> Any:
        if step is None:
            raise ValueError(
                "No step set. Pass `step`, or call tf.summary.experimental.set_step() first."
            )
        with defaults.using("recorders", ()):
            done = write_op(writer.handle, to_tensor(step, dtypes.int64))
        if (graph := defaults.graph) is None:
            return to_tensor(True)
        with graph.control_dependencies([done]):
            return ops.Identity(True)

    condition = should_record_summaries()
    known = get_static_value(condition)
    result = cond(condition if known is None else bool(known), record, lambda: to_tensor(False))
    if (graph := defaults.graph) is not None and not graph.building_function:
        graph.add_to_collection(WRITES, result := ops.Identity(result))
    return result


def write(
    tag: Any, tensor: Any, step: Any = None, metadata: Any = None, name: str | None = None
) -> Any:
    """Writes a tensor under `tag`. A callable `tensor` is called only if it is needed."""
    described = metadata.SerializeToString() if hasattr(metadata, "SerializeToString") else metadata

    def write_op(handle: Any, step: Any) -> Any:
        value = tensor() if callable(tensor) else tensor
        return ops.WriteSummary(handle, step, value, tag, b"" if described is None else described)

    return recorded(step, write_op)


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> Any:
    """Writes serialized `Summary` messages."""
    return recorded(step, lambda handle, step: ops.WriteRawProtoSummary(handle, step, tensor))


experimental = SimpleNamespace(
    get_step=get_step, set_step=set_step, summary_scope=summary_scope, write_raw_pb=write_raw_pb
)
