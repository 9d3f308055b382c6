"""Ops that write summaries to an event file as they run."""

import os

import numpy as np

from tenfold.base import errors, protos
from tenfold.core.file_policy import Writes
from tenfold.core.registry import host_op
from tenfold.core.resources import ANONYMOUS, Context
from tenfold.ops._operands import scalar
from tenfold.ops.summaries import merged_summaries, tensor_summary
from tenfold.storage.events import EventFile


class Writer:
    """What a writer's handle refers to. It has a file from its creation until it is closed."""

    file: EventFile | None = None


def _file(writer: object) -> EventFile:
    if not isinstance(writer, Writer) or writer.file is None:
        raise errors.NotFoundError.of("the summary writer is closed, or has not been initialized")
    return writer.file


@host_op(
    "SummaryWriter",
    "-> writer: resource",
    shaped="-> -",
    shared_name="",
    container="",
    stateful=True,
)
def summary_writer(*, shared_name: str, container: str, context: Context) -> Writer:
    return Writer() if shared_name == ANONYMOUS else context.shared(container, shared_name, Writer)


@host_op(
    "CreateSummaryFileWriter",
    "writer: resource, logdir: string, max_queue: int32, flush_millis: int32, "
    "filename_suffix: string ->",
    effects=[Writes("logdir")],
    stateful=True,
)
def create_file_writer(
    writer: object,
    logdir: np.ndarray,
    max_queue: np.ndarray,
    flush_millis: np.ndarray,
    filename_suffix: np.ndarray,
) -> None:
    folder = os.fsdecode(scalar(logdir, "logdir"))
    suffix = os.fsdecode(scalar(filename_suffix, "filename_suffix"))
    if not isinstance(writer, Writer):
        raise ValueError("the handle is not that of a summary writer")
    # The policy has judged only the folder.
    if not folder or "/" in suffix or os.sep in suffix:
        raise ValueError(f"{folder!r} must be a folder, and {suffix!r} the end of a file's name")
    if writer.file is None:
        seconds = scalar(flush_millis, "flush_millis") / 1000
        writer.file = EventFile(folder, scalar(max_queue, "max_queue"), seconds, suffix)


@host_op("FlushSummaryWriter", "writer: resource ->", stateful=True)
def flush(writer: Writer) -> None:
    _file(writer).flush()


@host_op("CloseSummaryWriter", "writer: resource ->", stateful=True)
def close(writer: Writer) -> None:
    _file(writer).close()
    writer.file = None


@host_op(
    "WriteSummary",
    "writer: resource, step: int64, tensor: T, tag: string, summary_metadata: string ->",
    stateful=True,
)
def write(
    writer: Writer, step: np.ndarray, tensor: np.ndarray, tag: np.ndarray, metadata: np.ndarray
) -> None:
    _file(writer).write(scalar(step, "step"), summary=tensor_summary(tag, tensor, metadata))


@host_op("WriteRawProtoSummary", "writer: resource, step: int64, tensor: string ->", stateful=True)
def write_raw(writer: Writer, step: np.ndarray, summaries: np.ndarray) -> None:
    _file(writer).write(scalar(step, "step"), summary=merged_summaries([summaries]))


@host_op("WriteGraphSummary", "writer: resource, step: int64, tensor: string ->", stateful=True)
def write_graph(writer: Writer, step: np.ndarray, graph: np.ndarray) -> None:
    data = scalar(graph, "the graph")
    protos.parse(data, protos.GraphDef, source="the tensor")
    _file(writer).write(scalar(step, "step"), graph_def=data)
