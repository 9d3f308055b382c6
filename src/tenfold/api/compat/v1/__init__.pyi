# Written by tools/list_names.py.

from tenfold.alias import keras as keras
from tenfold.alias.keras_parts import optimizers as optimizers
from tenfold.api import audio as audio
from tenfold.api import autodiff as autodiff
from tenfold.api import autograph as autograph
from tenfold.api import bitwise as bitwise
from tenfold.api import compat as compat
from tenfold.api import config as config
from tenfold.api import distribute as distribute
from tenfold.api import dtypes as dtypes
from tenfold.api import experimental as experimental
from tenfold.api import feature_column as feature_column
from tenfold.api import internal as __internal__  # noqa: F401
from tenfold.api import linalg as linalg
from tenfold.api import lookup as lookup
from tenfold.api import nest as nest
from tenfold.api import profiler as profiler
from tenfold.api import quantization as quantization
from tenfold.api import queue as queue
from tenfold.api import raw_ops as raw_ops
from tenfold.api import sets as sets
from tenfold.api import signal as signal
from tenfold.api import sysconfig as sysconfig
from tenfold.api import types as types
from tenfold.api import version as version
from tenfold.api.clipping import clip_by_global_norm as clip_by_global_norm
from tenfold.api.clipping import clip_by_norm as clip_by_norm
from tenfold.api.clipping import clip_by_value as clip_by_value
from tenfold.api.compat.v1 import app as app
from tenfold.api.compat.v1 import data as data
from tenfold.api.compat.v1 import debugging as debugging
from tenfold.api.compat.v1 import distributions as distributions
from tenfold.api.compat.v1 import flags as flags
from tenfold.api.compat.v1 import gfile as gfile
from tenfold.api.compat.v1 import graph_util as graph_util
from tenfold.api.compat.v1 import image as image
from tenfold.api.compat.v1 import initializers as initializers
from tenfold.api.compat.v1 import io as io
from tenfold.api.compat.v1 import layers as layers
from tenfold.api.compat.v1 import logging as logging
from tenfold.api.compat.v1 import losses as losses
from tenfold.api.compat.v1 import math as math
from tenfold.api.compat.v1 import metrics as metrics
from tenfold.api.compat.v1 import nn as nn
from tenfold.api.compat.v1 import python_io as python_io
from tenfold.api.compat.v1 import ragged as ragged
from tenfold.api.compat.v1 import random as random
from tenfold.api.compat.v1 import saved_model as saved_model
from tenfold.api.compat.v1 import sparse as sparse
from tenfold.api.compat.v1 import strings as strings
from tenfold.api.compat.v1 import summary as summary
from tenfold.api.compat.v1 import test as test
from tenfold.api.compat.v1 import train as train
from tenfold.api.compat.v1.aliases import GIT_VERSION as GIT_VERSION
from tenfold.api.compat.v1.aliases import VERSION as VERSION
from tenfold.api.compat.v1.aliases import FIFOQueue as FIFOQueue
from tenfold.api.compat.v1.aliases import FixedLenFeature as FixedLenFeature
from tenfold.api.compat.v1.aliases import FixedLenSequenceFeature as FixedLenSequenceFeature
from tenfold.api.compat.v1.aliases import NoGradient as NoGradient
from tenfold.api.compat.v1.aliases import NotDifferentiable as NotDifferentiable
from tenfold.api.compat.v1.aliases import OpError as OpError
from tenfold.api.compat.v1.aliases import RandomShuffleQueue as RandomShuffleQueue
from tenfold.api.compat.v1.aliases import SparseFeature as SparseFeature
from tenfold.api.compat.v1.aliases import VarLenFeature as VarLenFeature
from tenfold.api.compat.v1.aliases import accumulate_n as accumulate_n
from tenfold.api.compat.v1.aliases import all_variables as all_variables
from tenfold.api.compat.v1.aliases import angle as angle
from tenfold.api.compat.v1.aliases import arg_max as arg_max
from tenfold.api.compat.v1.aliases import arg_min as arg_min
from tenfold.api.compat.v1.aliases import argmax as argmax
from tenfold.api.compat.v1.aliases import argmin as argmin
from tenfold.api.compat.v1.aliases import assert_equal as assert_equal
from tenfold.api.compat.v1.aliases import assert_greater as assert_greater
from tenfold.api.compat.v1.aliases import assert_greater_equal as assert_greater_equal
from tenfold.api.compat.v1.aliases import assert_integer as assert_integer
from tenfold.api.compat.v1.aliases import assert_less as assert_less
from tenfold.api.compat.v1.aliases import assert_less_equal as assert_less_equal
from tenfold.api.compat.v1.aliases import assert_near as assert_near
from tenfold.api.compat.v1.aliases import assert_negative as assert_negative
from tenfold.api.compat.v1.aliases import assert_non_negative as assert_non_negative
from tenfold.api.compat.v1.aliases import assert_non_positive as assert_non_positive
from tenfold.api.compat.v1.aliases import assert_none_equal as assert_none_equal
from tenfold.api.compat.v1.aliases import assert_positive as assert_positive
from tenfold.api.compat.v1.aliases import assert_proper_iterable as assert_proper_iterable
from tenfold.api.compat.v1.aliases import assert_rank as assert_rank
from tenfold.api.compat.v1.aliases import assert_rank_at_least as assert_rank_at_least
from tenfold.api.compat.v1.aliases import assert_rank_in as assert_rank_in
from tenfold.api.compat.v1.aliases import assert_same_float_dtype as assert_same_float_dtype
from tenfold.api.compat.v1.aliases import assert_scalar as assert_scalar
from tenfold.api.compat.v1.aliases import assert_type as assert_type
from tenfold.api.compat.v1.aliases import batch_to_space as batch_to_space
from tenfold.api.compat.v1.aliases import batch_to_space_nd as batch_to_space_nd
from tenfold.api.compat.v1.aliases import betainc as betainc
from tenfold.api.compat.v1.aliases import bincount as bincount
from tenfold.api.compat.v1.aliases import boolean_mask as boolean_mask
from tenfold.api.compat.v1.aliases import ceil as ceil
from tenfold.api.compat.v1.aliases import check_numerics as check_numerics
from tenfold.api.compat.v1.aliases import cholesky as cholesky
from tenfold.api.compat.v1.aliases import cholesky_solve as cholesky_solve
from tenfold.api.compat.v1.aliases import confusion_matrix as confusion_matrix
from tenfold.api.compat.v1.aliases import conj as conj
from tenfold.api.compat.v1.aliases import convert_to_tensor as convert_to_tensor
from tenfold.api.compat.v1.aliases import count_nonzero as count_nonzero
from tenfold.api.compat.v1.aliases import cross as cross
from tenfold.api.compat.v1.aliases import cumprod as cumprod
from tenfold.api.compat.v1.aliases import decode_base64 as decode_base64
from tenfold.api.compat.v1.aliases import decode_compressed as decode_compressed
from tenfold.api.compat.v1.aliases import decode_csv as decode_csv
from tenfold.api.compat.v1.aliases import decode_raw as decode_raw
from tenfold.api.compat.v1.aliases import depth_to_space as depth_to_space
from tenfold.api.compat.v1.aliases import dequantize as dequantize
from tenfold.api.compat.v1.aliases import deserialize_many_sparse as deserialize_many_sparse
from tenfold.api.compat.v1.aliases import diag as diag
from tenfold.api.compat.v1.aliases import diag_part as diag_part
from tenfold.api.compat.v1.aliases import digamma as digamma
from tenfold.api.compat.v1.aliases import div_no_nan as div_no_nan
from tenfold.api.compat.v1.aliases import encode_base64 as encode_base64
from tenfold.api.compat.v1.aliases import erf as erf
from tenfold.api.compat.v1.aliases import erfc as erfc
from tenfold.api.compat.v1.aliases import expand_dims as expand_dims
from tenfold.api.compat.v1.aliases import expm1 as expm1
from tenfold.api.compat.v1.aliases import extract_image_patches as extract_image_patches
from tenfold.api.compat.v1.aliases import (
    fake_quant_with_min_max_args as fake_quant_with_min_max_args,
)
from tenfold.api.compat.v1.aliases import (
    fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient,
)
from tenfold.api.compat.v1.aliases import (
    fake_quant_with_min_max_vars as fake_quant_with_min_max_vars,
)
from tenfold.api.compat.v1.aliases import (
    fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient,
)
from tenfold.api.compat.v1.aliases import (
    fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel,
)
from tenfold.api.compat.v1.aliases import (
    fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient,
)
from tenfold.api.compat.v1.aliases import fft as fft
from tenfold.api.compat.v1.aliases import fft2d as fft2d
from tenfold.api.compat.v1.aliases import fft3d as fft3d
from tenfold.api.compat.v1.aliases import floor_div as floor_div
from tenfold.api.compat.v1.aliases import floordiv as floordiv
from tenfold.api.compat.v1.aliases import floormod as floormod
from tenfold.api.compat.v1.aliases import gather as gather
from tenfold.api.compat.v1.aliases import gather_nd as gather_nd
from tenfold.api.compat.v1.aliases import global_norm as global_norm
from tenfold.api.compat.v1.aliases import gradients as gradients
from tenfold.api.compat.v1.aliases import hessians as hessians
from tenfold.api.compat.v1.aliases import ifft as ifft
from tenfold.api.compat.v1.aliases import ifft2d as ifft2d
from tenfold.api.compat.v1.aliases import ifft3d as ifft3d
from tenfold.api.compat.v1.aliases import igamma as igamma
from tenfold.api.compat.v1.aliases import igammac as igammac
from tenfold.api.compat.v1.aliases import imag as imag
from tenfold.api.compat.v1.aliases import initialize_all_tables as initialize_all_tables
from tenfold.api.compat.v1.aliases import initialize_all_variables as initialize_all_variables
from tenfold.api.compat.v1.aliases import initialize_local_variables as initialize_local_variables
from tenfold.api.compat.v1.aliases import initialize_variables as initialize_variables
from tenfold.api.compat.v1.aliases import invert_permutation as invert_permutation
from tenfold.api.compat.v1.aliases import is_finite as is_finite
from tenfold.api.compat.v1.aliases import is_inf as is_inf
from tenfold.api.compat.v1.aliases import is_nan as is_nan
from tenfold.api.compat.v1.aliases import is_non_decreasing as is_non_decreasing
from tenfold.api.compat.v1.aliases import is_numeric_tensor as is_numeric_tensor
from tenfold.api.compat.v1.aliases import is_strictly_increasing as is_strictly_increasing
from tenfold.api.compat.v1.aliases import lbeta as lbeta
from tenfold.api.compat.v1.aliases import lgamma as lgamma
from tenfold.api.compat.v1.aliases import lin_space as lin_space
from tenfold.api.compat.v1.aliases import log as log
from tenfold.api.compat.v1.aliases import log1p as log1p
from tenfold.api.compat.v1.aliases import log_sigmoid as log_sigmoid
from tenfold.api.compat.v1.aliases import logical_xor as logical_xor
from tenfold.api.compat.v1.aliases import matching_files as matching_files
from tenfold.api.compat.v1.aliases import matrix_band_part as matrix_band_part
from tenfold.api.compat.v1.aliases import matrix_determinant as matrix_determinant
from tenfold.api.compat.v1.aliases import matrix_diag as matrix_diag
from tenfold.api.compat.v1.aliases import matrix_diag_part as matrix_diag_part
from tenfold.api.compat.v1.aliases import matrix_inverse as matrix_inverse
from tenfold.api.compat.v1.aliases import matrix_set_diag as matrix_set_diag
from tenfold.api.compat.v1.aliases import matrix_solve as matrix_solve
from tenfold.api.compat.v1.aliases import matrix_solve_ls as matrix_solve_ls
from tenfold.api.compat.v1.aliases import matrix_transpose as matrix_transpose
from tenfold.api.compat.v1.aliases import matrix_triangular_solve as matrix_triangular_solve
from tenfold.api.compat.v1.aliases import mod as mod
from tenfold.api.compat.v1.aliases import multinomial as multinomial
from tenfold.api.compat.v1.aliases import norm as norm
from tenfold.api.compat.v1.aliases import ones_like as ones_like
from tenfold.api.compat.v1.aliases import pad as pad
from tenfold.api.compat.v1.aliases import parse_example as parse_example
from tenfold.api.compat.v1.aliases import parse_single_example as parse_single_example
from tenfold.api.compat.v1.aliases import (
    parse_single_sequence_example as parse_single_sequence_example,
)
from tenfold.api.compat.v1.aliases import parse_tensor as parse_tensor
from tenfold.api.compat.v1.aliases import polygamma as polygamma
from tenfold.api.compat.v1.aliases import py_func as py_func
from tenfold.api.compat.v1.aliases import qr as qr
from tenfold.api.compat.v1.aliases import quantize as quantize
from tenfold.api.compat.v1.aliases import quantized_concat as quantized_concat
from tenfold.api.compat.v1.aliases import random_crop as random_crop
from tenfold.api.compat.v1.aliases import random_gamma as random_gamma
from tenfold.api.compat.v1.aliases import random_normal as random_normal
from tenfold.api.compat.v1.aliases import random_poisson as random_poisson
from tenfold.api.compat.v1.aliases import random_shuffle as random_shuffle
from tenfold.api.compat.v1.aliases import random_uniform as random_uniform
from tenfold.api.compat.v1.aliases import read_file as read_file
from tenfold.api.compat.v1.aliases import real as real
from tenfold.api.compat.v1.aliases import reciprocal as reciprocal
from tenfold.api.compat.v1.aliases import reduce_all as reduce_all
from tenfold.api.compat.v1.aliases import reduce_any as reduce_any
from tenfold.api.compat.v1.aliases import reduce_join as reduce_join
from tenfold.api.compat.v1.aliases import reduce_logsumexp as reduce_logsumexp
from tenfold.api.compat.v1.aliases import reduce_max as reduce_max
from tenfold.api.compat.v1.aliases import reduce_mean as reduce_mean
from tenfold.api.compat.v1.aliases import reduce_min as reduce_min
from tenfold.api.compat.v1.aliases import reduce_prod as reduce_prod
from tenfold.api.compat.v1.aliases import reduce_sum as reduce_sum
from tenfold.api.compat.v1.aliases import regex_replace as regex_replace
from tenfold.api.compat.v1.aliases import reverse_v2 as reverse_v2
from tenfold.api.compat.v1.aliases import rint as rint
from tenfold.api.compat.v1.aliases import rsqrt as rsqrt
from tenfold.api.compat.v1.aliases import segment_max as segment_max
from tenfold.api.compat.v1.aliases import segment_mean as segment_mean
from tenfold.api.compat.v1.aliases import segment_min as segment_min
from tenfold.api.compat.v1.aliases import segment_prod as segment_prod
from tenfold.api.compat.v1.aliases import segment_sum as segment_sum
from tenfold.api.compat.v1.aliases import self_adjoint_eig as self_adjoint_eig
from tenfold.api.compat.v1.aliases import self_adjoint_eigvals as self_adjoint_eigvals
from tenfold.api.compat.v1.aliases import serialize_many_sparse as serialize_many_sparse
from tenfold.api.compat.v1.aliases import serialize_sparse as serialize_sparse
from tenfold.api.compat.v1.aliases import serialize_tensor as serialize_tensor
from tenfold.api.compat.v1.aliases import set_random_seed as set_random_seed
from tenfold.api.compat.v1.aliases import shape as shape
from tenfold.api.compat.v1.aliases import size as size
from tenfold.api.compat.v1.aliases import space_to_batch as space_to_batch
from tenfold.api.compat.v1.aliases import space_to_depth as space_to_depth
from tenfold.api.compat.v1.aliases import sparse_add as sparse_add
from tenfold.api.compat.v1.aliases import sparse_concat as sparse_concat
from tenfold.api.compat.v1.aliases import sparse_fill_empty_rows as sparse_fill_empty_rows
from tenfold.api.compat.v1.aliases import sparse_mask as sparse_mask
from tenfold.api.compat.v1.aliases import sparse_maximum as sparse_maximum
from tenfold.api.compat.v1.aliases import sparse_minimum as sparse_minimum
from tenfold.api.compat.v1.aliases import sparse_reduce_max as sparse_reduce_max
from tenfold.api.compat.v1.aliases import sparse_reduce_sum as sparse_reduce_sum
from tenfold.api.compat.v1.aliases import sparse_reorder as sparse_reorder
from tenfold.api.compat.v1.aliases import sparse_reset_shape as sparse_reset_shape
from tenfold.api.compat.v1.aliases import sparse_reshape as sparse_reshape
from tenfold.api.compat.v1.aliases import sparse_retain as sparse_retain
from tenfold.api.compat.v1.aliases import sparse_segment_mean as sparse_segment_mean
from tenfold.api.compat.v1.aliases import sparse_segment_sqrt_n as sparse_segment_sqrt_n
from tenfold.api.compat.v1.aliases import sparse_segment_sum as sparse_segment_sum
from tenfold.api.compat.v1.aliases import sparse_slice as sparse_slice
from tenfold.api.compat.v1.aliases import sparse_softmax as sparse_softmax
from tenfold.api.compat.v1.aliases import sparse_split as sparse_split
from tenfold.api.compat.v1.aliases import sparse_tensor_dense_matmul as sparse_tensor_dense_matmul
from tenfold.api.compat.v1.aliases import sparse_tensor_to_dense as sparse_tensor_to_dense
from tenfold.api.compat.v1.aliases import sparse_to_indicator as sparse_to_indicator
from tenfold.api.compat.v1.aliases import sparse_transpose as sparse_transpose
from tenfold.api.compat.v1.aliases import squared_difference as squared_difference
from tenfold.api.compat.v1.aliases import squeeze as squeeze
from tenfold.api.compat.v1.aliases import string_join as string_join
from tenfold.api.compat.v1.aliases import string_strip as string_strip
from tenfold.api.compat.v1.aliases import string_to_hash_bucket as string_to_hash_bucket
from tenfold.api.compat.v1.aliases import string_to_hash_bucket_fast as string_to_hash_bucket_fast
from tenfold.api.compat.v1.aliases import (
    string_to_hash_bucket_strong as string_to_hash_bucket_strong,
)
from tenfold.api.compat.v1.aliases import string_to_number as string_to_number
from tenfold.api.compat.v1.aliases import substr as substr
from tenfold.api.compat.v1.aliases import svd as svd
from tenfold.api.compat.v1.aliases import tensor_scatter_add as tensor_scatter_add
from tenfold.api.compat.v1.aliases import tensor_scatter_sub as tensor_scatter_sub
from tenfold.api.compat.v1.aliases import tensor_scatter_update as tensor_scatter_update
from tenfold.api.compat.v1.aliases import trace as trace
from tenfold.api.compat.v1.aliases import transpose as transpose
from tenfold.api.compat.v1.aliases import truncated_normal as truncated_normal
from tenfold.api.compat.v1.aliases import tuple as tuple
from tenfold.api.compat.v1.aliases import unsorted_segment_max as unsorted_segment_max
from tenfold.api.compat.v1.aliases import unsorted_segment_mean as unsorted_segment_mean
from tenfold.api.compat.v1.aliases import unsorted_segment_min as unsorted_segment_min
from tenfold.api.compat.v1.aliases import unsorted_segment_prod as unsorted_segment_prod
from tenfold.api.compat.v1.aliases import unsorted_segment_sqrt_n as unsorted_segment_sqrt_n
from tenfold.api.compat.v1.aliases import unsorted_segment_sum as unsorted_segment_sum
from tenfold.api.compat.v1.aliases import verify_tensor_all_finite as verify_tensor_all_finite
from tenfold.api.compat.v1.aliases import where_v2 as where_v2
from tenfold.api.compat.v1.aliases import write_file as write_file
from tenfold.api.compat.v1.aliases import zeros_like as zeros_like
from tenfold.api.compat.v1.aliases import zeta as zeta
from tenfold.api.compat.v1.dimensions import dimension_at_index as dimension_at_index
from tenfold.api.compat.v1.dimensions import dimension_value as dimension_value
from tenfold.api.compat.v1.dimensions import disable_v2_tensorshape as disable_v2_tensorshape
from tenfold.api.compat.v1.dimensions import enable_v2_tensorshape as enable_v2_tensorshape
from tenfold.api.compat.v1.functions import Print as Print
from tenfold.api.compat.v1.functions import batch_gather as batch_gather
from tenfold.api.compat.v1.functions import colocate_with as colocate_with
from tenfold.api.compat.v1.functions import cond as cond
from tenfold.api.compat.v1.functions import (
    convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
)
from tenfold.api.compat.v1.functions import div as div
from tenfold.api.compat.v1.functions import no_regularizer as no_regularizer
from tenfold.api.compat.v1.functions import setdiff1d as setdiff1d
from tenfold.api.compat.v1.functions import sparse_to_dense as sparse_to_dense
from tenfold.api.compat.v1.functions import to_bfloat16 as to_bfloat16
from tenfold.api.compat.v1.functions import to_complex64 as to_complex64
from tenfold.api.compat.v1.functions import to_complex128 as to_complex128
from tenfold.api.compat.v1.functions import to_double as to_double
from tenfold.api.compat.v1.functions import to_float as to_float
from tenfold.api.compat.v1.functions import to_int32 as to_int32
from tenfold.api.compat.v1.functions import to_int64 as to_int64
from tenfold.api.compat.v1.functions import where as where
from tenfold.api.compat.v1.functions import while_loop as while_loop
from tenfold.api.compat.v1.graphs import GraphKeys as GraphKeys
from tenfold.api.compat.v1.graphs import add_to_collection as add_to_collection
from tenfold.api.compat.v1.graphs import add_to_collections as add_to_collections
from tenfold.api.compat.v1.graphs import disable_control_flow_v2 as disable_control_flow_v2
from tenfold.api.compat.v1.graphs import disable_eager_execution as disable_eager_execution
from tenfold.api.compat.v1.graphs import disable_v2_behavior as disable_v2_behavior
from tenfold.api.compat.v1.graphs import enable_control_flow_v2 as enable_control_flow_v2
from tenfold.api.compat.v1.graphs import enable_eager_execution as enable_eager_execution
from tenfold.api.compat.v1.graphs import enable_resource_variables as enable_resource_variables
from tenfold.api.compat.v1.graphs import enable_v2_behavior as enable_v2_behavior
from tenfold.api.compat.v1.graphs import (
    executing_eagerly_outside_functions as executing_eagerly_outside_functions,
)
from tenfold.api.compat.v1.graphs import get_collection as get_collection
from tenfold.api.compat.v1.graphs import get_collection_ref as get_collection_ref
from tenfold.api.compat.v1.graphs import global_variables as global_variables
from tenfold.api.compat.v1.graphs import (
    global_variables_initializer as global_variables_initializer,
)
from tenfold.api.compat.v1.graphs import local_variables as local_variables
from tenfold.api.compat.v1.graphs import local_variables_initializer as local_variables_initializer
from tenfold.api.compat.v1.graphs import model_variables as model_variables
from tenfold.api.compat.v1.graphs import moving_average_variables as moving_average_variables
from tenfold.api.compat.v1.graphs import name_scope as name_scope
from tenfold.api.compat.v1.graphs import placeholder as placeholder
from tenfold.api.compat.v1.graphs import placeholder_with_default as placeholder_with_default
from tenfold.api.compat.v1.graphs import resource_variables_enabled as resource_variables_enabled
from tenfold.api.compat.v1.graphs import sparse_placeholder as sparse_placeholder
from tenfold.api.compat.v1.graphs import tables_initializer as tables_initializer
from tenfold.api.compat.v1.graphs import trainable_variables as trainable_variables
from tenfold.api.compat.v1.graphs import variables_initializer as variables_initializer
from tenfold.api.compat.v1.initial_values import constant_initializer as constant_initializer
from tenfold.api.compat.v1.initial_values import (
    glorot_normal_initializer as glorot_normal_initializer,
)
from tenfold.api.compat.v1.initial_values import (
    glorot_uniform_initializer as glorot_uniform_initializer,
)
from tenfold.api.compat.v1.initial_values import ones_initializer as ones_initializer
from tenfold.api.compat.v1.initial_values import orthogonal_initializer as orthogonal_initializer
from tenfold.api.compat.v1.initial_values import (
    random_normal_initializer as random_normal_initializer,
)
from tenfold.api.compat.v1.initial_values import (
    random_uniform_initializer as random_uniform_initializer,
)
from tenfold.api.compat.v1.initial_values import (
    truncated_normal_initializer as truncated_normal_initializer,
)
from tenfold.api.compat.v1.initial_values import (
    uniform_unit_scaling_initializer as uniform_unit_scaling_initializer,
)
from tenfold.api.compat.v1.initial_values import (
    variance_scaling_initializer as variance_scaling_initializer,
)
from tenfold.api.compat.v1.initial_values import zeros_initializer as zeros_initializer
from tenfold.api.compat.v1.old_homes import manip as manip
from tenfold.api.compat.v1.old_homes import spectral as spectral
from tenfold.api.compat.v1.strings import string_split as string_split
from tenfold.api.compat.v1.templates import make_template as make_template
from tenfold.api.compat.v1.variables import AUTO_REUSE as AUTO_REUSE
from tenfold.api.compat.v1.variables import Variable as Variable
from tenfold.api.compat.v1.variables import VariableScope as VariableScope
from tenfold.api.compat.v1.variables import assign as assign
from tenfold.api.compat.v1.variables import assign_add as assign_add
from tenfold.api.compat.v1.variables import assign_sub as assign_sub
from tenfold.api.compat.v1.variables import get_local_variable as get_local_variable
from tenfold.api.compat.v1.variables import get_variable as get_variable
from tenfold.api.compat.v1.variables import get_variable_scope as get_variable_scope
from tenfold.api.compat.v1.variables import is_variable_initialized as is_variable_initialized
from tenfold.api.compat.v1.variables import (
    report_uninitialized_variables as report_uninitialized_variables,
)
from tenfold.api.compat.v1.variables import scatter_add as scatter_add
from tenfold.api.compat.v1.variables import scatter_div as scatter_div
from tenfold.api.compat.v1.variables import scatter_max as scatter_max
from tenfold.api.compat.v1.variables import scatter_min as scatter_min
from tenfold.api.compat.v1.variables import scatter_mul as scatter_mul
from tenfold.api.compat.v1.variables import scatter_nd_add as scatter_nd_add
from tenfold.api.compat.v1.variables import scatter_nd_sub as scatter_nd_sub
from tenfold.api.compat.v1.variables import scatter_nd_update as scatter_nd_update
from tenfold.api.compat.v1.variables import scatter_sub as scatter_sub
from tenfold.api.compat.v1.variables import scatter_update as scatter_update
from tenfold.api.compat.v1.variables import variable_scope as variable_scope
from tenfold.api.compat.v1.wrapped import wrap_function as wrap_function
from tenfold.api.config import device as device
from tenfold.api.constants import constant as constant
from tenfold.api.constants import is_tensor as is_tensor
from tenfold.api.creation import eye as eye
from tenfold.api.creation import fill as fill
from tenfold.api.creation import linspace as linspace
from tenfold.api.creation import meshgrid as meshgrid
from tenfold.api.creation import one_hot as one_hot
from tenfold.api.creation import ones as ones
from tenfold.api.creation import range as range
from tenfold.api.creation import sequence_mask as sequence_mask
from tenfold.api.creation import zeros as zeros
from tenfold.api.debugging import Assert as Assert
from tenfold.api.dtypes import bitcast as bitcast
from tenfold.api.dtypes import cast as cast
from tenfold.api.dtypes import complex as complex
from tenfold.api.dtypes import saturate_cast as saturate_cast
from tenfold.api.gradients import AggregationMethod as AggregationMethod
from tenfold.api.gradients import RegisterGradient as RegisterGradient
from tenfold.api.gradients import no_gradient as no_gradient
from tenfold.api.graph_util import import_graph_def as import_graph_def
from tenfold.api.image._boxes import extract_volume_patches as extract_volume_patches
from tenfold.api.indexing import dynamic_partition as dynamic_partition
from tenfold.api.indexing import dynamic_stitch as dynamic_stitch
from tenfold.api.indexing import scatter_nd as scatter_nd
from tenfold.api.indexing import slice as slice
from tenfold.api.indexing import strided_slice as strided_slice
from tenfold.api.indexing import tensor_scatter_nd_add as tensor_scatter_nd_add
from tenfold.api.indexing import tensor_scatter_nd_max as tensor_scatter_nd_max
from tenfold.api.indexing import tensor_scatter_nd_min as tensor_scatter_nd_min
from tenfold.api.indexing import tensor_scatter_nd_sub as tensor_scatter_nd_sub
from tenfold.api.indexing import tensor_scatter_nd_update as tensor_scatter_nd_update
from tenfold.api.indexing import unravel_index as unravel_index
from tenfold.api.io._decoding import fingerprint as fingerprint
from tenfold.api.linalg.products import einsum as einsum
from tenfold.api.linalg.products import matmul as matmul
from tenfold.api.linalg.products import tensordot as tensordot
from tenfold.api.linalg.solvers import eig as eig
from tenfold.api.linalg.solvers import eigvals as eigvals
from tenfold.api.linalg.solvers import matrix_square_root as matrix_square_root
from tenfold.api.logger import get_logger as get_logger
from tenfold.api.math.elements import abs as abs
from tenfold.api.math.elements import acos as acos
from tenfold.api.math.elements import acosh as acosh
from tenfold.api.math.elements import add as add
from tenfold.api.math.elements import add_n as add_n
from tenfold.api.math.elements import asin as asin
from tenfold.api.math.elements import asinh as asinh
from tenfold.api.math.elements import atan as atan
from tenfold.api.math.elements import atan2 as atan2
from tenfold.api.math.elements import atanh as atanh
from tenfold.api.math.elements import cos as cos
from tenfold.api.math.elements import cosh as cosh
from tenfold.api.math.elements import divide as divide
from tenfold.api.math.elements import equal as equal
from tenfold.api.math.elements import exp as exp
from tenfold.api.math.elements import floor as floor
from tenfold.api.math.elements import greater as greater
from tenfold.api.math.elements import greater_equal as greater_equal
from tenfold.api.math.elements import less as less
from tenfold.api.math.elements import less_equal as less_equal
from tenfold.api.math.elements import logical_and as logical_and
from tenfold.api.math.elements import logical_not as logical_not
from tenfold.api.math.elements import logical_or as logical_or
from tenfold.api.math.elements import maximum as maximum
from tenfold.api.math.elements import minimum as minimum
from tenfold.api.math.elements import multiply as multiply
from tenfold.api.math.elements import negative as negative
from tenfold.api.math.elements import not_equal as not_equal
from tenfold.api.math.elements import pow as pow
from tenfold.api.math.elements import realdiv as realdiv
from tenfold.api.math.elements import round as round
from tenfold.api.math.elements import scalar_mul as scalar_mul
from tenfold.api.math.elements import sigmoid as sigmoid
from tenfold.api.math.elements import sign as sign
from tenfold.api.math.elements import sin as sin
from tenfold.api.math.elements import sinh as sinh
from tenfold.api.math.elements import sqrt as sqrt
from tenfold.api.math.elements import square as square
from tenfold.api.math.elements import subtract as subtract
from tenfold.api.math.elements import tan as tan
from tenfold.api.math.elements import tanh as tanh
from tenfold.api.math.elements import truediv as truediv
from tenfold.api.math.elements import truncatediv as truncatediv
from tenfold.api.math.elements import truncatemod as truncatemod
from tenfold.api.math.reductions import cumsum as cumsum
from tenfold.api.math.segments import histogram_fixed_width as histogram_fixed_width
from tenfold.api.math.segments import histogram_fixed_width_bins as histogram_fixed_width_bins
from tenfold.api.module import Module as Module
from tenfold.api.nn._ctc import edit_distance as edit_distance
from tenfold.api.ordering import timestamp as timestamp
from tenfold.api.printing import print as print
from tenfold.api.scopes import control_dependencies as control_dependencies
from tenfold.api.scopes import executing_eagerly as executing_eagerly
from tenfold.api.scopes import get_current_name_scope as get_current_name_scope
from tenfold.api.shaping import broadcast_dynamic_shape as broadcast_dynamic_shape
from tenfold.api.shaping import broadcast_static_shape as broadcast_static_shape
from tenfold.api.shaping import broadcast_to as broadcast_to
from tenfold.api.shaping import concat as concat
from tenfold.api.shaping import ensure_shape as ensure_shape
from tenfold.api.shaping import guarantee_const as guarantee_const
from tenfold.api.shaping import identity as identity
from tenfold.api.shaping import identity_n as identity_n
from tenfold.api.shaping import is_symbolic_tensor as is_symbolic_tensor
from tenfold.api.shaping import newaxis as newaxis
from tenfold.api.shaping import parallel_stack as parallel_stack
from tenfold.api.shaping import rank as rank
from tenfold.api.shaping import repeat as repeat
from tenfold.api.shaping import required_space_to_batch_paddings as required_space_to_batch_paddings
from tenfold.api.shaping import reshape as reshape
from tenfold.api.shaping import reverse as reverse
from tenfold.api.shaping import reverse_sequence as reverse_sequence
from tenfold.api.shaping import roll as roll
from tenfold.api.shaping import shape_n as shape_n
from tenfold.api.shaping import space_to_batch_nd as space_to_batch_nd
from tenfold.api.shaping import split as split
from tenfold.api.shaping import stack as stack
from tenfold.api.shaping import stop_gradient as stop_gradient
from tenfold.api.shaping import tile as tile
from tenfold.api.shaping import unstack as unstack
from tenfold.api.sorting import approx_top_k as approx_top_k
from tenfold.api.sorting import argsort as argsort
from tenfold.api.sorting import searchsorted as searchsorted
from tenfold.api.sorting import sort as sort
from tenfold.api.sorting import unique as unique
from tenfold.api.sorting import unique_with_counts as unique_with_counts
from tenfold.api.static_values import get_static_value as get_static_value
from tenfold.api.strings import as_string as as_string
from tenfold.api.tensor_protos import make_ndarray as make_ndarray
from tenfold.api.tensor_protos import make_tensor_proto as make_tensor_proto
from tenfold.base import errors as errors
from tenfold.base.device_names import DeviceSpec as DeviceSpec
from tenfold.base.dtypes import DType as DType
from tenfold.base.dtypes import as_dtype as as_dtype
from tenfold.base.dtypes import bfloat16 as bfloat16
from tenfold.base.dtypes import bool as bool
from tenfold.base.dtypes import complex64 as complex64
from tenfold.base.dtypes import complex128 as complex128
from tenfold.base.dtypes import double as double
from tenfold.base.dtypes import float16 as float16
from tenfold.base.dtypes import float32 as float32
from tenfold.base.dtypes import float64 as float64
from tenfold.base.dtypes import half as half
from tenfold.base.dtypes import int8 as int8
from tenfold.base.dtypes import int16 as int16
from tenfold.base.dtypes import int32 as int32
from tenfold.base.dtypes import int64 as int64
from tenfold.base.dtypes import qint8 as qint8
from tenfold.base.dtypes import qint16 as qint16
from tenfold.base.dtypes import qint32 as qint32
from tenfold.base.dtypes import quint8 as quint8
from tenfold.base.dtypes import quint16 as quint16
from tenfold.base.dtypes import resource as resource
from tenfold.base.dtypes import string as string
from tenfold.base.dtypes import uint8 as uint8
from tenfold.base.dtypes import uint16 as uint16
from tenfold.base.dtypes import uint32 as uint32
from tenfold.base.dtypes import uint64 as uint64
from tenfold.base.dtypes import variant as variant
from tenfold.base.protos import AttrValue as AttrValue
from tenfold.base.protos import ConfigProto as ConfigProto
from tenfold.base.protos import Event as Event
from tenfold.base.protos import GPUOptions as GPUOptions
from tenfold.base.protos import GraphDef as GraphDef
from tenfold.base.protos import GraphOptions as GraphOptions
from tenfold.base.protos import HistogramProto as HistogramProto
from tenfold.base.protos import MetaGraphDef as MetaGraphDef
from tenfold.base.protos import NameAttrList as NameAttrList
from tenfold.base.protos import NodeDef as NodeDef
from tenfold.base.protos import OptimizerOptions as OptimizerOptions
from tenfold.base.protos import RunMetadata as RunMetadata
from tenfold.base.protos import RunOptions as RunOptions
from tenfold.base.protos import SessionLog as SessionLog
from tenfold.base.protos import Summary as Summary
from tenfold.base.protos import SummaryMetadata as SummaryMetadata
from tenfold.base.protos import TensorInfo as TensorInfo
from tenfold.base.shapes import Dimension as Dimension
from tenfold.base.shapes import TensorShape as TensorShape
from tenfold.capi.libraries import load_library as load_library
from tenfold.capi.libraries import load_op_library as load_op_library
from tenfold.core.gradients import IndexedSlices as IndexedSlices
from tenfold.core.graph import Graph as Graph
from tenfold.core.graph import Operation as Operation
from tenfold.core.graph import get_default_graph as get_default_graph
from tenfold.core.graph import reset_default_graph as reset_default_graph
from tenfold.core.tensor import Tensor as Tensor
from tenfold.core.tensor import (
    register_tensor_conversion_function as register_tensor_conversion_function,
)
from tenfold.datasets.optional import OptionalSpec as OptionalSpec
from tenfold.frontend.autodiff.custom import custom_gradient as custom_gradient
from tenfold.frontend.autodiff.custom import grad_pass_through as grad_pass_through
from tenfold.frontend.autodiff.custom import recompute_grad as recompute_grad
from tenfold.frontend.autodiff.tape import GradientTape as GradientTape
from tenfold.frontend.autodiff.tape import UnconnectedGradients as UnconnectedGradients
from tenfold.frontend.callbacks import numpy_function as numpy_function
from tenfold.frontend.callbacks import py_function as py_function
from tenfold.frontend.composite import RaggedTensor as RaggedTensor
from tenfold.frontend.composite import SparseTensor as SparseTensor
from tenfold.frontend.control_flow import case as case
from tenfold.frontend.control_flow import control_flow_v2_enabled as control_flow_v2_enabled
from tenfold.frontend.control_flow import group as group
from tenfold.frontend.control_flow import no_op as no_op
from tenfold.frontend.control_flow import switch_case as switch_case
from tenfold.frontend.function import function as function
from tenfold.frontend.mapping import foldl as foldl
from tenfold.frontend.mapping import foldr as foldr
from tenfold.frontend.mapping import map_fn as map_fn
from tenfold.frontend.mapping import scan as scan
from tenfold.frontend.mapping import vectorized_map as vectorized_map
from tenfold.frontend.specs import IndexedSlicesSpec as IndexedSlicesSpec
from tenfold.frontend.specs import RaggedTensorSpec as RaggedTensorSpec
from tenfold.frontend.specs import SparseTensorSpec as SparseTensorSpec
from tenfold.frontend.specs import TensorSpec as TensorSpec
from tenfold.frontend.specs import TypeSpec as TypeSpec
from tenfold.frontend.specs import type_spec_from_value as type_spec_from_value
from tenfold.frontend.tensor_array import TensorArray as TensorArray
from tenfold.frontend.tensor_array import TensorArraySpec as TensorArraySpec
from tenfold.frontend.tracing import init_scope as init_scope
from tenfold.frontend.tracing import inside_function as inside_function
from tenfold.frontend.variable import VariableAggregation as VariableAggregation
from tenfold.frontend.variable import VariableSynchronization as VariableSynchronization
from tenfold.frontend.variable import variable_creator_scope as variable_creator_scope
from tenfold.runtime.session import InteractiveSession as InteractiveSession
from tenfold.runtime.session import Session as Session
from tenfold.runtime.session import get_default_session as get_default_session
from tenfold.runtime.session_values import SparseTensorValue as SparseTensorValue
