"""The functions of c_api_experimental.h that are about eager execution."""

from __future__ import annotations

import numpy as np

from tenfold.base import errors, protos
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.capi.buffers import buffer_of, parse
from tenfold.capi.handles import objects
from tenfold.capi.headers.c_api_experimental import header, shapes
from tenfold.capi.headers.eager.c_api.ops import COp
from tenfold.capi.native import Pointer, encoded, read_items, refuse
from tenfold.capi.shapes import as_dims, read_shape
from tenfold.capi.status import Status
from tenfold.core.inference.facts import Facts
from tenfold.core.inference.standalone import infer_shapes
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.collectives.groups import collectives
from tenfold.runtime.collectives.workers import launched
from tenfold.runtime.contexts.context import Context


@header("""TFE_TensorHandle* TFE_NewTensorHandleFromScalar(TF_DataType type, void* data,
    size_t size, TF_Status* status)""")
def from_scalar(type: DType, data: bytes) -> EagerTensor:
    if not type.size or len(data) != type.size:
        raise refuse(f"{len(data)} bytes are no {type.name}")
    return EagerTensor(np.frombuffer(data, type.numpy).reshape(()), type)


@header("TF_Buffer* TFE_GetServerDef(const char* text, TF_Status* status)")
def server_def(text: str) -> Pointer:
    try:
        return buffer_of(protos.parse(encoded(text), protos.ServerDef, source="it", text=True))
    except errors.DataLossError as problem:
        raise errors.InternalError.of(f"Invalid text proto for ServerDef: {problem}") from None


@header("""void TFE_EnableCollectiveOps(TFE_Context* context, const void* data, size_t size,
    TF_Status* status)""")
def enable_collectives(context: Context, data: bytes) -> None:
    """Workers find each other through their launcher, so the addresses are not used."""
    tasks = sum(len(job.tasks) for job in parse(data, protos.ServerDef).cluster.job)
    if tasks != (count := launched()[1]):
        raise errors.FailedPreconditionError.of(
            f"The cluster has {tasks} tasks, but {count} were launched. Start them with mpiexec."
        )
    collectives(context).join()


@header("void TFE_AbortCollectiveOps(TFE_Context* context, TF_Status* reason)")
def abort_collectives(context: Context, reason: Status) -> None:
    if (error := reason.error()) is not None:
        collectives(context).abort(error)


@header("""void TFE_CollectiveOpsCheckPeerHealth(TFE_Context* context, const char* task,
    int64_t milliseconds, TF_Status* status)""")
def check_peer_health(context: Context, task: str, milliseconds: int) -> None:
    collectives(context).check_peer_health(task, milliseconds / 1000)


@header("""void TFE_InferShapes(TFE_Op* op, TF_ShapeAndTypeList* given, TF_Tensor** values,
    TF_ShapeAndTypeList* values_as_shapes, TF_ShapeAndTypeList** held,
    TF_ShapeAndTypeList** result, TF_ShapeAndTypeList*** result_held, TF_Status* status)""")
def infer(op: COp, given: Pointer, values: Pointer, result: Pointer) -> None:
    """As in TensorFlow, the other parameters are neither read nor written."""
    if op.op is None:
        raise errors.NotFoundError.of(f"{op.type} is a function, not an op")
    items = read_items(given.items, given.num_items) if given else []
    inputs = [Facts(read_shape(item.dims, item.num_dims)) for item in items]
    for place, handle in enumerate(read_items(values, len(inputs)) if values else ()):
        if handle:
            inputs[place] = Facts(TensorShape(objects[handle].shape), objects[handle].snapshot())
    outputs = infer_shapes(op.op, op.attrs, inputs)
    result[0] = made = shapes.new_list(len(outputs))
    for place, facts in enumerate(outputs):
        if facts.shape.rank is None:
            shapes.set_unknown_shape(made, place)
        else:
            shapes.set_shape(made, place, as_dims(facts.shape))
