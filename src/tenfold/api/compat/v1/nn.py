"""`tf.compat.v1.nn`."""

from functools import wraps as _wraps
from typing import Any

import tenfold as _tf
from tenfold.api.compat.v1 import aliases as _aliases
from tenfold.api.namespace import lazy as _lazy
from tenfold.api.nn._embedding import DealtShards as _DealtShards
from tenfold.core.calling import ops as _ops

_POOL = "value>input ksize strides padding data_format name input"
_FRACTIONAL = "value pooling_ratio pseudo_random overlapping deterministic seed seed2 name"
_SAMPLED = (
    "weights biases labels inputs num_sampled num_classes num_true sampled_values "
    "remove_accidental_hits partition_strategy> name"
)
_BACKPROP = "out_backprop strides padding use_cudnn_on_gpu data_format dilations name"
_RNNS = ("bidirectional_dynamic_rnn", "dynamic_rnn", "static_bidirectional_rnn", "static_rnn")
_TABLE = {
    **{
        name: f"random.{name}"
        for name in ("log_uniform_candidate_sampler", "uniform_candidate_sampler")
    },
    "ctc_beam_search_decoder_v2": "nn.ctc_beam_search_decoder",
    "ctc_loss_v2": "nn.ctc_loss",
    **_aliases.SHARED_BY_NN,
    **dict.fromkeys(("avg_pool", "avg_pool2d"), f"nn.avg_pool2d {_POOL}"),
    "batch_norm_with_global_normalization": "nn.batch_norm_with_global_normalization t>input "
    "m>mean v>variance beta gamma variance_epsilon scale_after_normalization name input mean "
    "variance",
    "conv3d_transpose": "nn.conv3d_transpose value>input filter>filters output_shape strides "
    "padding data_format name input filters dilations",
    "crelu": "nn.crelu features name axis",
    "dilation2d": "raw_ops.Dilation2D input filter strides rates padding name filters>filter "
    "dilations>rates",
    "erosion2d": "nn.erosion2d value kernel>filters strides rates>dilations padding name "
    "data_format='NHWC'",
    "fractional_avg_pool": f"raw_ops.FractionalAvgPool {_FRACTIONAL}",
    "fractional_max_pool": f"raw_ops.FractionalMaxPool {_FRACTIONAL}",
    "max_pool_with_argmax": "nn.max_pool_with_argmax input ksize strides padding data_format "
    "Targmax>output_dtype name output_dtype include_batch_in_index",
    "pool": "nn.pool input window_shape pooling_type padding dilation_rate>dilations strides name "
    "data_format dilations",
    "space_to_batch": _aliases.TOP_LEVEL["space_to_batch"],
    "sufficient_statistics": "nn.sufficient_statistics x axes shift keep_dims>keepdims name "
    "keepdims",
    "weighted_moments": "nn.weighted_moments x axes frequency_weights name keep_dims>keepdims "
    "keepdims",
    "weighted_cross_entropy_with_logits": "nn.weighted_cross_entropy_with_logits labels logits "
    "pos_weight name targets>labels",
    "conv2d_backprop_filter": f"raw_ops.Conv2DBackpropFilter input filter_sizes {_BACKPROP}",
    "conv2d_backprop_input": f"raw_ops.Conv2DBackpropInput input_sizes filter {_BACKPROP} "
    "filters>filter",
    "depthwise_conv2d_native": "raw_ops.DepthwiseConv2dNative input filter strides padding "
    "data_format dilations name",
    "avg_pool_v2": "nn.avg_pool",
    "conv1d": "nn.conv1d value>input filters stride padding use_cudnn_on_gpu> data_format name "
    "input dilations",
    "conv2d": "nn.conv2d input filter>filters strides padding use_cudnn_on_gpu> data_format "
    "dilations name filters",
    "conv2d_transpose": "nn.conv2d_transpose value>input filter>filters output_shape strides "
    "padding data_format name input filters dilations",
    "conv3d": "nn.conv3d input filter>filters strides padding data_format dilations name filters",
    "convolution": "nn.convolution input filter>filters padding strides dilation_rate>dilations "
    "name data_format filters dilations",
    "depthwise_conv2d": "nn.depthwise_conv2d input filter strides padding rate>dilations name "
    "data_format dilations",
    "max_pool": f"nn.max_pool2d {_POOL}",
    "max_pool_v2": "nn.max_pool",
    "moments": "nn.moments x axes shift name keep_dims>keepdims keepdims",
    "separable_conv2d": "nn.separable_conv2d input depthwise_filter pointwise_filter strides "
    "padding rate>dilations name data_format dilations",
    "softmax_cross_entropy_with_logits_v2": "nn.softmax_cross_entropy_with_logits labels logits "
    "axis name dim>axis",
}

_renamed, __dir__ = _aliases.namespace(globals(), _TABLE, "nn")
_recurrent, _names = _lazy(
    globals(), {"api.compat.v1.rnn": " ".join(_RNNS), "api.compat.v1.rnn_cell": "rnn_cell:"}
)


def __getattr__(name: str) -> Any:
    return (_recurrent if name in _names() else _renamed)(name)


def ctc_loss(
    labels: Any,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> Any:
    """The loss for sparse labels. The last class is the blank."""
    x = logits if inputs is None else inputs
    return _ops.CTCLoss(
        x if time_major else _tf.transpose(x, [1, 0, 2]),
        labels.indices,
        labels.values,
        sequence_length,
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    )[0]


def ctc_beam_search_decoder(
    inputs: Any,
    sequence_length: Any,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> Any:
    """Unlike today's function, it also merges the repeats that a blank separates."""
    *paths, scores = _ops.CTCBeamSearchDecoder(
        inputs,
        sequence_length,
        beam_width=beam_width,
        top_paths=top_paths,
        merge_repeated=merge_repeated,
    )
    return list(map(_tf.SparseTensor, *paths)), scores


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Any:
    """`relu(x @ weights + biases)`."""
    return _ops.Relu(xw_plus_b(x, weights, biases), name=name or "relu_layer")


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> Any:
    """The normalized batch, and the running mean and variance."""
    if (mean is None or variance is None) and (not is_training or exponential_avg_factor != 1):
        raise ValueError("`mean` and `variance` are needed, unless they come from the batch alone")
    return _ops.FusedBatchNormV3(
        x,
        scale,
        offset,
        *([] if each is None else each for each in (mean, variance)),
        epsilon=max(epsilon, 1.001e-5),
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
        name=name,
    )[:3]


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Any:
    """`x @ weights + biases`."""
    return _ops.BiasAdd(_ops.MatMul(x, weights), biases, name=name or "xw_plus_b")


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: Any = None,
    name: str | None = None,
    rate: Any = None,
) -> Any:
    """Keeps each element with the probability `keep_prob`, or `1 - rate`, and scales it up."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout needs one of `keep_prob` and `rate`")
    x = _tf.convert_to_tensor(x)
    return _tf.nn.dropout(x, 1.0 - keep_prob if rate is None else rate, noise_shape, seed, name)


def softmax_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, dim: int = -1, name: Any = None, axis: Any = None
) -> Any:
    """The cross-entropy of each row. No gradient reaches the labels."""
    axis = dim if axis is None else axis
    return _tf.nn.softmax_cross_entropy_with_logits(_tf.stop_gradient(labels), logits, axis, name)


def _with_shards(name: str, parameters: str, usual: str = "mod") -> Any:
    """Today's function, with a choice of how rows are shared out among shards."""
    function = _aliases.adapted(name, f"nn.{name} {parameters}")

    @_wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = function.__signature__.bind(*args, **kwargs).arguments
        strategy = given.get("partition_strategy", usual)
        for table in given.keys() & {"params", "embedding_weights", "weights", "biases"}:
            if isinstance(shards := given[table], list) and shards[1:] and strategy != "div":
                if strategy != "mod":
                    raise ValueError(f"partition_strategy must be 'mod' or 'div', not {strategy!r}")
                given[table] = _DealtShards(shards)
        return function(**given)

    return call


embedding_lookup = _with_shards(
    "embedding_lookup", "params ids partition_strategy> name validate_indices> max_norm"
)
embedding_lookup_sparse = _with_shards(
    "embedding_lookup_sparse",
    "params sp_ids sp_weights=None partition_strategy> name combiner max_norm allow_fast_lookup",
)
safe_embedding_lookup_sparse = _with_shards(
    "safe_embedding_lookup_sparse",
    "embedding_weights sparse_ids sparse_weights combiner default_id name partition_strategy> "
    "max_norm allow_fast_lookup",
    "div",
)
nce_loss = _with_shards("nce_loss", _SAMPLED)
sampled_softmax_loss = _with_shards("sampled_softmax_loss", f"{_SAMPLED} seed")
