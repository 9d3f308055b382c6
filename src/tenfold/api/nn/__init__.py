"""`tf.nn`."""

from tenfold.api import namespace as _namespace

_NAMES = {
    "api.math": "approx_max_k approx_min_k in_top_k l2_normalize sigmoid softplus tanh top_k "
    "zero_fraction",
    "api.nn._activations": "bias_add crelu elu gelu leaky_relu log_softmax relu relu6 selu silu "
    "softmax softsign swish",
    "api.nn._convolution": "atrous_conv2d atrous_conv2d_transpose conv1d conv1d_transpose conv2d "
    "conv2d_transpose conv3d conv3d_transpose conv_transpose convolution depthwise_conv2d "
    "depthwise_conv2d_backprop_filter depthwise_conv2d_backprop_input separable_conv2d",
    "api.nn._ctc": "collapse_repeated ctc_beam_search_decoder ctc_greedy_decoder ctc_loss",
    "api.nn._embedding": "embedding_lookup embedding_lookup_sparse safe_embedding_lookup_sparse",
    "api.nn._losses": "compute_average_loss l2_loss log_poisson_loss scale_regularization_loss "
    "sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits "
    "sparse_softmax_cross_entropy_with_logits weighted_cross_entropy_with_logits",
    "api.nn._normalization": "batch_norm_with_global_normalization batch_normalization dropout "
    "local_response_normalization lrn moments normalize_moments sufficient_statistics "
    "weighted_moments",
    "api.nn._pooling": "avg_pool avg_pool1d avg_pool2d avg_pool3d dilation2d erosion2d max_pool "
    "fractional_avg_pool fractional_max_pool "
    "max_pool1d max_pool2d max_pool3d max_pool_with_argmax pool",
    "api.nn._sampled": "nce_loss sampled_softmax_loss",
    "api.nn._windows": "depth_to_space space_to_depth with_space_to_batch",
    "api.shaping": "space_to_batch",
    "api.sorting": "isotonic_regression",
    "api.nn.experimental": "experimental:",
}

__getattr__, __dir__ = _namespace.lazy(globals(), _NAMES)
