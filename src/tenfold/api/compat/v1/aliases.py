"""TensorFlow 1's names for today's functions, and its ways of calling them.

An entry is a path under `tf`, then the old parameters if they differ. `old>new` is a parameter that
has another name now, and `old>` one that is only advice. A parameter may end in `=default`.
"""

import ast
import builtins
import inspect
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

import tenfold


def _moved(home: str, names: str, prefix: str = "") -> dict[str, str]:
    return {prefix + name: f"{home}.{name}" for name in names.split()}


_REDUCE = "input_tensor axis keepdims name reduction_indices>axis keep_dims>keepdims"
_ARG = "input axis name dimension>axis output_type"
_REDUCTIONS = ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")
MATH: dict[str, str] = {
    **{f"reduce_{kind}": f"reduce_{kind} {_REDUCE}" for kind in _REDUCTIONS},
    "argmax": f"argmax {_ARG}",
    "argmin": f"argmin {_ARG}",
    "count_nonzero": "math.count_nonzero input_tensor>input axis keepdims dtype name "
    "reduction_indices>axis keep_dims>keepdims input",
}
SHARED_BY_NN: dict[str, str] = {
    "in_top_k": "math.in_top_k predictions targets k name",
    "l2_normalize": "math.l2_normalize x axis epsilon name dim>axis",
    "log_softmax": "nn.log_softmax logits axis name dim>axis",
    "softmax": "nn.softmax logits axis name dim>axis",
}
TOP_LEVEL: dict[str, str] = {
    **MATH,
    **_moved(
        "math",
        """accumulate_n angle betainc ceil conj cumprod digamma erf erfc expm1
        floordiv floormod igamma igammac imag invert_permutation is_finite is_inf is_nan lbeta
        lgamma log log1p log_sigmoid logical_xor mod polygamma real reciprocal rint rsqrt
        segment_max segment_mean segment_min segment_prod segment_sum squared_difference
        unsorted_segment_max unsorted_segment_mean unsorted_segment_min unsorted_segment_prod
        unsorted_segment_sum zeta""",
    ),
    **_moved("linalg", "cholesky cholesky_solve cross global_norm matrix_transpose qr svd trace"),
    **_moved("linalg", "band_part diag diag_part set_diag solve triangular_solve", "matrix_"),
    **_moved("random", "normal shuffle uniform", "random_"),
    **_moved("signal", "fft fft2d fft3d ifft ifft2d ifft3d"),
    **_moved("sparse", "fill_empty_rows reorder reshape retain to_indicator", "sparse_"),
    **_moved("strings", "join strip to_hash_bucket_fast", "string_"),
    **_moved(
        "io",
        """FixedLenFeature FixedLenSequenceFeature VarLenFeature decode_base64 encode_base64
        parse_tensor read_file serialize_tensor write_file""",
    ),
    **{
        f"assert_{relation}": f"debugging.assert_{relation} x y data> summarize message name"
        for relation in ("equal", "greater", "greater_equal", "less", "less_equal", "none_equal")
    },
    **_moved("queue", "FIFOQueue RandomShuffleQueue"),
    **_moved(
        "debugging",
        """assert_proper_iterable assert_same_float_dtype assert_type assert_integer
        is_numeric_tensor""",
    ),
    **{
        f"assert_{sign}": f"debugging.assert_{sign} x data> summarize message name"
        for sign in ("negative", "non_negative", "non_positive", "positive")
    },
    **_moved("io", "SparseFeature decode_compressed deserialize_many_sparse matching_files"),
    **_moved("io", "parse_single_sequence_example"),
    **_moved("math", "is_non_decreasing is_strictly_increasing unsorted_segment_sqrt_n"),
    **_moved("quantization", "dequantize quantize quantized_concat"),
    **{
        name: f"quantization.{name}"
        for kind in ("args", "vars", "vars_per_channel")
        for name in (f"fake_quant_with_min_max_{kind}", f"fake_quant_with_min_max_{kind}_gradient")
    },
    **_moved("sparse", "mask maximum minimum reset_shape slice softmax transpose", "sparse_"),
    **{
        f"sparse_segment_{kind}": f"sparse.segment_{kind} data indices segment_ids name "
        "num_segments sparse_gradient"
        for kind in ("mean", "sqrt_n", "sum")
    },
    **{f"tensor_scatter_{kind}": f"tensor_scatter_nd_{kind}" for kind in ("add", "sub", "update")},
    **{
        f"sparse_reduce_{kind}": f"sparse.reduce_{kind} sp_input axis keepdims reduction_axes>axis "
        "keep_dims>keepdims"
        for kind in ("max", "sum")
    },
    "GIT_VERSION": "version.GIT_VERSION",
    "NoGradient": "no_gradient",
    "NotDifferentiable": "no_gradient",
    "all_variables": "compat.v1.global_variables",
    "assert_near": "debugging.assert_near x y rtol atol data> summarize message name",
    "assert_rank": "debugging.assert_rank x rank data> summarize> message name",
    "assert_rank_at_least": "debugging.assert_rank_at_least x rank data> summarize> message name",
    "assert_rank_in": "debugging.assert_rank_in x ranks data> summarize> message name",
    "assert_scalar": "debugging.assert_scalar tensor name message",
    "batch_to_space": "raw_ops.BatchToSpace input crops block_size name block_shape>block_size",
    "batch_to_space_nd": "batch_to_space",
    "bincount": "math.bincount",
    "decode_csv": "io.decode_csv records record_defaults field_delim use_quote_delim name na_value "
    "select_cols",
    "extract_image_patches": "image.extract_patches images ksizes>sizes strides rates padding name "
    "sizes",
    "floor_div": "math.floordiv",
    "initialize_all_tables": "compat.v1.tables_initializer",
    "initialize_all_variables": "compat.v1.global_variables_initializer",
    "initialize_local_variables": "compat.v1.local_variables_initializer",
    "initialize_variables": "compat.v1.variables_initializer",
    "matrix_solve_ls": "linalg.lstsq",
    "random_gamma": "random.gamma",
    "random_poisson": "random.poisson lam shape dtype seed name",
    "reduce_join": "strings.reduce_join inputs axis keep_dims>keepdims separator name "
    "reduction_indices>axis keepdims",
    "self_adjoint_eigvals": "linalg.eigvalsh",
    "serialize_many_sparse": "io.serialize_many_sparse sp_input name out_type",
    "serialize_sparse": "io.serialize_sparse sp_input name out_type",
    "sparse_add": "sparse.add a b threshold thresh>threshold",
    "sparse_concat": "sparse.concat axis sp_inputs name expand_nonconcat_dim>expand_nonconcat_dims "
    "concat_dim>axis expand_nonconcat_dims",
    "sparse_split": "sparse.split keyword_required> sp_input num_split axis name split_dim>axis",
    "string_to_hash_bucket": "strings.to_hash_bucket string_tensor>input num_buckets name input",
    "string_to_hash_bucket_strong": "strings.to_hash_bucket_strong",
    "substr": "strings.substr input pos len name unit",
    "verify_tensor_all_finite": "debugging.assert_all_finite t>x msg>message name x message",
    "OpError": "errors.OpError",
    "VERSION": "version.VERSION",
    "arg_max": "argmax input dimension>axis output_type name",
    "arg_min": "argmin input dimension>axis output_type name",
    "boolean_mask": "boolean_mask tensor mask name axis",
    "check_numerics": "debugging.check_numerics",
    "confusion_matrix": "math.confusion_matrix labels predictions num_classes dtype name weights",
    "convert_to_tensor": "convert_to_tensor value dtype name preferred_dtype>dtype_hint dtype_hint",
    "decode_raw": "io.decode_raw input_bytes out_type little_endian name bytes>input_bytes",
    "depth_to_space": "nn.depth_to_space input block_size name data_format",
    "diag": "linalg.tensor_diag",
    "diag_part": "linalg.tensor_diag_part",
    "div_no_nan": "math.divide_no_nan",
    "expand_dims": "expand_dims input axis name dim>axis",
    "gather": "gather params indices validate_indices name axis batch_dims",
    "gather_nd": "gather_nd params indices name batch_dims",
    "gradients": "gradients ys xs grad_ys name colocate_gradients_with_ops> gate_gradients "
    "aggregation_method stop_gradients unconnected_gradients",
    "hessians": "hessians ys xs name colocate_gradients_with_ops> gate_gradients "
    "aggregation_method",
    "lin_space": "linspace",
    "matrix_determinant": "linalg.det",
    "matrix_inverse": "linalg.inv",
    "multinomial": "random.categorical logits num_samples seed name output_dtype>dtype",
    "norm": "norm tensor ord axis keepdims name keep_dims>keepdims",
    "ones_like": "ones_like tensor>input dtype name optimize>",
    "pad": "pad tensor paddings mode name constant_values",
    "parse_example": "io.parse_example serialized features name example_names",
    "parse_single_example": "io.parse_single_example serialized features name example_names",
    "py_func": "numpy_function",
    "random_crop": "image.random_crop",
    "regex_replace": "strings.regex_replace",
    "reverse_v2": "reverse",
    "self_adjoint_eig": "linalg.eigh",
    "set_random_seed": "random.set_seed",
    "shape": "shape input name out_type",
    "size": "size input name out_type",
    "space_to_batch": "raw_ops.SpaceToBatch input paddings block_size name block_shape>block_size",
    "space_to_depth": "nn.space_to_depth input block_size name data_format",
    "sparse_tensor_dense_matmul": "sparse.sparse_dense_matmul",
    "sparse_tensor_to_dense": "sparse.to_dense",
    "squeeze": "squeeze input axis name squeeze_dims>axis",
    "string_to_number": "strings.to_number string_tensor>input out_type name input",
    "transpose": "transpose a perm name conjugate",
    "truncated_normal": "random.truncated_normal",
    "tuple": "tuple tensors name control_inputs",
    "where_v2": "where",
    "zeros_like": "zeros_like tensor>input dtype name optimize>",
}


def adapted(name: str, entry: str) -> Any:
    """The function that an entry describes."""
    path, *parameters = entry.split()
    function = attrgetter(path)(tenfold)
    if not parameters:
        return function
    renamed: dict[str, str] = {}
    defaults: dict[str, Any] = {}
    for names, _, default in (each.partition("=") for each in parameters):
        renamed[names.partition(">")[0]] = new = names.rpartition(">")[2]
        defaults |= {new: ast.literal_eval(default)} if default else {}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(old, kind, default=None) for old in renamed])

    def call(*args: Any, **kwargs: Any) -> Any:
        given: dict[str, Any] = {}
        for old, value in signature.bind(*args, **kwargs).arguments.items():
            if (new := renamed[old]) and value is not None:
                if new in given:
                    raise ValueError(f"{name} takes `{old}` or its other name, but not both")
                given[new] = value
        return function(**defaults | given)

    call.__name__ = call.__qualname__ = name
    call.__doc__, vars(call)["__signature__"] = function.__doc__, signature
    return call


def _also_in(home: str) -> dict[str, str]:
    """The top level's entries that a namespace has too, such as `sparse_concat` in `sparse`."""
    found = {}
    for name, entry in TOP_LEVEL.items():
        its_home, _, inner = entry.split()[0].rpartition(".")
        if home and its_home == home and name.endswith(inner):
            found[inner] = entry
    return found


def namespace(
    scope: dict[str, Any], table: Mapping[str, str], rest: str = ""
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for the names in `table`, and those of today's `rest`."""
    entries = {**_also_in(rest), **table}
    apart: dict[str, Any] = {}

    def find(name: str) -> Any:
        if name.startswith("_") or not (rest or name in entries):
            raise AttributeError(f"module {scope['__name__']!r} has no attribute {name!r}")
        # Among its globals, `range` and its kin would replace Python's for the module's own code.
        home = apart if hasattr(builtins, name) else scope
        if name not in home:
            home[name] = adapted(name, entries.get(name, f"{rest}.{name}"))
        return home[name]

    def names() -> list[str]:
        return sorted({*scope, *entries, *(dir(attrgetter(rest)(tenfold)) if rest else ())})

    return find, names


__getattr__, __dir__ = namespace(globals(), TOP_LEVEL)
