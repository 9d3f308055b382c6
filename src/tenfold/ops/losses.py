"""Cross-entropy, with its gradient for the logits."""

from tenfold import prims as p
from tenfold.core.attributes import FLOATS, INDEX64
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._gradients import Gradients, Tensor, each, shape_of, unbroadcast
from tenfold.ops.activations import log_softmax
from tenfold.prims import ShapeError, Value


@op(
    "SoftmaxCrossEntropyWithLogits",
    "features: T, labels: T -> loss: T, backprop: T",
    shaped="-> ? ??",
    T=FLOATS,
)
def cross_entropy(logits: Value, labels: Value) -> tuple[Value, Value]:
    shape = p.broadcast_shapes(logits.shape, labels.shape)
    if len(shape) != 2:
        raise ShapeError(f"logits and labels must broadcast to a matrix, not to {list(shape)}")
    logs, labels = log_softmax(p.broadcast(p.widened(logits), shape)), p.widened(labels)
    loss = p.total(labels * -logs, 1)
    return p.convert(loss, logits.dtype), p.convert(p.exp(logs) - labels, logits.dtype)


@op(
    "SparseSoftmaxCrossEntropyWithLogits",
    "features: T, labels: Tlabels -> loss: T, backprop: T",
    shaped="nc n -> n nc",
    T=FLOATS,
    Tlabels=INDEX64,
)
def sparse_cross_entropy(logits: Value, labels: Value) -> tuple[Value, Value]:
    if logits.rank != 2 or labels.shape != logits.shape[:1] or not logits.shape[1]:
        raise ShapeError(
            f"logits {list(logits.shape)} must be [batch, classes] with at least one class, "
            f"and labels {list(labels.shape)} must be [batch]"
        )
    p.require_in_range(labels, logits.shape[1], "labels")
    logs = log_softmax(p.widened(logits))
    chosen = p.equal(labels[:, None], p.iota(logits.shape[1], labels.dtype))
    loss = -p.take_along_last(logs, labels[:, None])[:, 0]
    backprop = p.exp(logs) - p.convert(chosen, logs.dtype)
    return p.convert(loss, logits.dtype), p.convert(backprop, logits.dtype)


@gradient("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", raw=True)
def _cross_entropy_gradient(call: Call, to_loss: Tensor, to_backprop: Tensor) -> Gradients:
    (logits, labels), (loss, backprop) = call.inputs, call.outputs
    weights = ops.ExpandDims(ops.ZerosLike(loss) if to_loss is None else to_loss, -1)

    def to_logits() -> Tensor:
        result = weights * backprop
        if to_backprop is not None:  # only gradients of gradients come this way
            softmax = ops.Softmax(logits)
            weighted = softmax * to_backprop
            result += weighted - ops.Sum(weighted, -1, keep_dims=True) * softmax
        return unbroadcast(result, logits)

    def to_labels() -> Tensor:
        logs = ops.LogSoftmax(ops.BroadcastTo(logits, shape_of(backprop)))
        return unbroadcast(weights * -logs, labels)

    return each(call, to_logits, to_labels if labels.dtype.is_floating else None)
