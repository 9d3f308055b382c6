# Written by tools/list_names.py.

from tenfold.api.math import approx_max_k as approx_max_k
from tenfold.api.math import approx_min_k as approx_min_k
from tenfold.api.math import in_top_k as in_top_k
from tenfold.api.math import l2_normalize as l2_normalize
from tenfold.api.math import sigmoid as sigmoid
from tenfold.api.math import softplus as softplus
from tenfold.api.math import tanh as tanh
from tenfold.api.math import top_k as top_k
from tenfold.api.math import zero_fraction as zero_fraction
from tenfold.api.nn import experimental as experimental
from tenfold.api.nn._activations import bias_add as bias_add
from tenfold.api.nn._activations import crelu as crelu
from tenfold.api.nn._activations import elu as elu
from tenfold.api.nn._activations import gelu as gelu
from tenfold.api.nn._activations import leaky_relu as leaky_relu
from tenfold.api.nn._activations import log_softmax as log_softmax
from tenfold.api.nn._activations import relu as relu
from tenfold.api.nn._activations import relu6 as relu6
from tenfold.api.nn._activations import selu as selu
from tenfold.api.nn._activations import silu as silu
from tenfold.api.nn._activations import softmax as softmax
from tenfold.api.nn._activations import softsign as softsign
from tenfold.api.nn._activations import swish as swish
from tenfold.api.nn._convolution import atrous_conv2d as atrous_conv2d
from tenfold.api.nn._convolution import atrous_conv2d_transpose as atrous_conv2d_transpose
from tenfold.api.nn._convolution import conv1d as conv1d
from tenfold.api.nn._convolution import conv1d_transpose as conv1d_transpose
from tenfold.api.nn._convolution import conv2d as conv2d
from tenfold.api.nn._convolution import conv2d_transpose as conv2d_transpose
from tenfold.api.nn._convolution import conv3d as conv3d
from tenfold.api.nn._convolution import conv3d_transpose as conv3d_transpose
from tenfold.api.nn._convolution import conv_transpose as conv_transpose
from tenfold.api.nn._convolution import convolution as convolution
from tenfold.api.nn._convolution import depthwise_conv2d as depthwise_conv2d
from tenfold.api.nn._convolution import (
    depthwise_conv2d_backprop_filter as depthwise_conv2d_backprop_filter,
)
from tenfold.api.nn._convolution import (
    depthwise_conv2d_backprop_input as depthwise_conv2d_backprop_input,
)
from tenfold.api.nn._convolution import separable_conv2d as separable_conv2d
from tenfold.api.nn._ctc import collapse_repeated as collapse_repeated
from tenfold.api.nn._ctc import ctc_beam_search_decoder as ctc_beam_search_decoder
from tenfold.api.nn._ctc import ctc_greedy_decoder as ctc_greedy_decoder
from tenfold.api.nn._ctc import ctc_loss as ctc_loss
from tenfold.api.nn._embedding import embedding_lookup as embedding_lookup
from tenfold.api.nn._embedding import embedding_lookup_sparse as embedding_lookup_sparse
from tenfold.api.nn._embedding import safe_embedding_lookup_sparse as safe_embedding_lookup_sparse
from tenfold.api.nn._losses import compute_average_loss as compute_average_loss
from tenfold.api.nn._losses import l2_loss as l2_loss
from tenfold.api.nn._losses import log_poisson_loss as log_poisson_loss
from tenfold.api.nn._losses import scale_regularization_loss as scale_regularization_loss
from tenfold.api.nn._losses import (
    sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits,
)
from tenfold.api.nn._losses import (
    softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
)
from tenfold.api.nn._losses import (
    sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits,
)
from tenfold.api.nn._losses import (
    weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits,
)
from tenfold.api.nn._normalization import (
    batch_norm_with_global_normalization as batch_norm_with_global_normalization,
)
from tenfold.api.nn._normalization import batch_normalization as batch_normalization
from tenfold.api.nn._normalization import dropout as dropout
from tenfold.api.nn._normalization import (
    local_response_normalization as local_response_normalization,
)
from tenfold.api.nn._normalization import lrn as lrn
from tenfold.api.nn._normalization import moments as moments
from tenfold.api.nn._normalization import normalize_moments as normalize_moments
from tenfold.api.nn._normalization import sufficient_statistics as sufficient_statistics
from tenfold.api.nn._normalization import weighted_moments as weighted_moments
from tenfold.api.nn._pooling import avg_pool as avg_pool
from tenfold.api.nn._pooling import avg_pool1d as avg_pool1d
from tenfold.api.nn._pooling import avg_pool2d as avg_pool2d
from tenfold.api.nn._pooling import avg_pool3d as avg_pool3d
from tenfold.api.nn._pooling import dilation2d as dilation2d
from tenfold.api.nn._pooling import erosion2d as erosion2d
from tenfold.api.nn._pooling import fractional_avg_pool as fractional_avg_pool
from tenfold.api.nn._pooling import fractional_max_pool as fractional_max_pool
from tenfold.api.nn._pooling import max_pool as max_pool
from tenfold.api.nn._pooling import max_pool1d as max_pool1d
from tenfold.api.nn._pooling import max_pool2d as max_pool2d
from tenfold.api.nn._pooling import max_pool3d as max_pool3d
from tenfold.api.nn._pooling import max_pool_with_argmax as max_pool_with_argmax
from tenfold.api.nn._pooling import pool as pool
from tenfold.api.nn._sampled import nce_loss as nce_loss
from tenfold.api.nn._sampled import sampled_softmax_loss as sampled_softmax_loss
from tenfold.api.nn._windows import depth_to_space as depth_to_space
from tenfold.api.nn._windows import space_to_depth as space_to_depth
from tenfold.api.nn._windows import with_space_to_batch as with_space_to_batch
from tenfold.api.shaping import space_to_batch as space_to_batch
from tenfold.api.sorting import isotonic_regression as isotonic_regression
