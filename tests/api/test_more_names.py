"""Rarer functions, linear operators and NumPy's names, eagerly and in functions."""

import numpy as np
import pytest

import tenfold
from tenfold.alias.freezing import convert_variables_to_constants_v2
from tests.api.rows import Row, assert_same, complexes, floats, ints, rows_test

BANDS = floats(2, 3, 5) + np.float32([4, 0, 4])[:, None]
SQUARE = floats(2, 3, 3) + 4 * np.eye(3, dtype=np.float32)


def with_gradients(tf, function, *xs):
    with tf.GradientTape() as tape:
        tape.watch(xs)
        y = function(*xs)
        total = tf.reduce_sum(tf.square(y) * tf.cast(tf.range(tf.shape(y)[-1]), y.dtype))
    return y, tape.gradient(total, xs)


def banded(tf, bands, rhs, **options):
    solve = tf.linalg.banded_triangular_solve
    return with_gradients(tf, lambda *xs: solve(*xs, **options), bands, rhs)


def isotonic(tf, x, **options):
    return with_gradients(tf, lambda x: tf.nn.isotonic_regression(x, **options)[0], x)


def truncated(tf, *parameters):
    sample = tf.random.stateless_parameterized_truncated_normal
    return with_gradients(tf, lambda *xs: sample([2, 2], [1, 2], *xs), *parameters)


def sparse_rows(tf, x):
    sparse = tf.sparse.from_dense(x)
    doubled = tf.map_fn(lambda row: row.with_values(row.values * 2), sparse)
    sums = tf.map_fn(tf.sparse.reduce_sum, sparse, fn_output_signature=x.dtype)
    return doubled.indices, doubled.values, doubled.dense_shape, sums


def old_splits(tf, x):
    v1 = tf.compat.v1
    both = v1.string_split(x, ", "), v1.string_split(x, skip_empty=False), v1.strings.split(x, " ")
    return [(each.indices, each.values, each.dense_shape) for each in both]


def parsed_in_order(tf):
    io = tf.io
    features = {key: io.FixedLenFeature([], tf.int64, n) for n, key in enumerate("zma")}
    features |= {"b": io.RaggedFeature(tf.int64), "y": io.VarLenFeature(tf.int64)}
    features |= {"c": io.SparseFeature("i", "v", tf.int64, 3)}
    return tf.constant(list(io.parse_single_example(b"", features)))


def quantized(tf, x):
    levels, low, high = tf.quantization.quantize(x, -3, 3, tf.quint8)
    return tf.quantization.dequantize(levels, low, high)


TEXT = np.array(["a b,c", "", " d  e"], object)
test_functions = rows_test(
    [
        *[
            Row(banded, BANDS, floats(5, 2), lower=lower, adjoint=adjoint)
            for lower in (True, False)
            for adjoint in (True, False)
        ],
        Row("linalg.banded_triangular_solve", complexes(2, 4), complexes(4, 1), adjoint=True),
        Row("linalg.banded_triangular_solve", BANDS, floats(4, 2), raises=True),
        Row("nn.isotonic_regression", ints(4, 9), axis=0),
        Row("nn.isotonic_regression", floats(3, 9), decreasing=False),
        Row(isotonic, floats(3, 9)),
        Row("random.experimental.index_shuffle", np.arange(40), [3, 4], 39),
        Row("random.experimental.index_shuffle", ints(5), [-3, 4], 3_000_000),
        Row("random.stateless_parameterized_truncated_normal", [2, 2], [1, 2], 0.0, [1.0, 2.0]),
        Row("random.stateless_parameterized_truncated_normal", [3], [1, 2], 0.0, 1.0, 3.0, 9.0),
        Row(truncated, *np.array([[0.0, 1], [1, 2], [-1, 0], [2, 1.5]])),
        Row("random.create_rng_state", 2**70 + 5, "threefry"),
        Row("sparse.sampled_addmm", ints(4, 2), floats(4), [3, 3], floats(3, 2), floats(2, 3), 2.0),
        Row(sparse_rows, ints(4, 3, 2)),
        Row(old_splits, TEXT),
        Row(parsed_in_order),
        Row("nn.depth_to_space", floats(1, 1, 1, 4), 4 / 2),
        Row(quantized, floats(5)),
        Row("quantization.fake_quant_with_min_max_args", floats(5), -1, 1, 4),
        Row("quantization.fake_quant_with_min_max_vars", floats(5), -1.0, 1.0),
        Row("quantization.quantize_and_dequantize_v2", floats(5), -1.0, 1.0, num_bits=3),
        Row("extract_volume_patches", floats(1, 3, 3, 3, 1), [1, 2, 2, 2, 1], [1] * 5, "VALID"),
        Row(lambda tf, x: tf.tuple([x, x + 1]), floats(2)),
        Row(lambda tf: tf.timestamp() > 1e9),
        Row("compat.v1.batch_gather", floats(2, 3), ints(2, 2)),
        Row("compat.v1.setdiff1d", ints(9), [1]),
        Row("compat.v1.reduce_join", TEXT, 0, separator="-"),
        Row("compat.v1.image.extract_glimpse", floats(1, 4, 4, 1), [2, 2], [[2, 1]], False, False),
        Row("compat.v1.nn.fused_batch_norm", floats(2, 2, 2, 3), floats(3), floats(3)),
    ]
)

OPERATORS = """
FullMatrix(m)
LowerTriangular(m)
Diag(m[:, 0])
Toeplitz(m[:, 0], m[:, :, 0])
Identity(3, [2], m.dtype)
ScaledIdentity(3, m[:, 0, 0])
FullMatrix(m).H
FullMatrix(m).inverse()
FullMatrix(m) @ FullMatrix(m[0])
BlockDiag([Diag(m[0, 0, :1]), FullMatrix(m[:, 1:, 1:])])
LowRankUpdate(Diag(L.diag_part(m)), m[0, :, :2], m[1, 0, :2], m[1, :, 1:])
FullMatrix(m @ L.adjoint(m), is_self_adjoint=True, is_positive_definite=True).cholesky()
""".strip().splitlines()


@pytest.mark.parametrize("matrices", [SQUARE, SQUARE + complexes(2, 3, 3)], ids=["real", "complex"])
@pytest.mark.parametrize("source", OPERATORS)
def test_linear_operators(source, matrices, tensorflow):
    def uses(tf, m):
        names = [name for name in dir(tf.linalg) if name.startswith("LinearOperator")]
        classes = {name.removeprefix("LinearOperator"): getattr(tf.linalg, name) for name in names}
        operator, x = eval(source, {"L": tf.linalg, "m": m, **classes}), m[0, :2]
        return [
            *(operator.to_dense(), operator.shape_tensor(), operator.trace()),
            *(operator.determinant(), operator.diag_part()),
            tf.math.real(operator.log_abs_determinant()),  # its dtype varies in TensorFlow
            *(operator.matvec(x), operator.solvevec(x)),
            *(operator.matmul(x, True, True), operator.solve(x, True, True)),
        ]

    row = Row(uses, matrices)
    expected = row.outcome(tensorflow)
    assert_same(row.outcome(tenfold), expected)
    if matrices is SQUARE:
        assert_same(row.outcome(tenfold, traced=True), expected)


NUMPY = """
n.add(i, 1.5), n.multiply(x, i), n.divide(i, 2), n.power(x, 2), n.mod(i, 2), n.maximum(i, x)
n.sin(i), n.sqrt(abs(x)), n.log2(i + 1), n.isnan(x), n.logical_and(i, x), n.arctan2(x, x)
n.sum(i), n.mean(i, 0), n.max(x, 1, keepdims=True), n.any(i), n.std(x), n.cumsum(i), n.argmax(x)
n.array([1, 2]), n.asarray(i, n.float32), n.zeros(2), n.ones((1, 2), int), n.eye(2), n.full(2, 1.0)
n.arange(3), n.arange(1, 2, 0.25), n.linspace(0, 1, 4, False), n.zeros_like(i)
n.dot(x, n.transpose(x)), n.matmul(x, x[0]), n.outer(x, x), n.einsum("ij->j", x)
n.reshape(x, -1), n.moveaxis(x[None], 0, -1), n.swapaxes(x, 0, 1), n.take(x, [1, 9]), n.ravel(x)
n.concatenate([x, x]), n.stack([i, i], 1), n.vstack([x[0], x[1]]), n.hstack([x, x])
n.where(i, x, 0.0), n.clip(x, 0, None), n.isclose(x, x), n.sort(x), n.repeat(i, 2)
n.split(x, [1], 1), n.split(x, 2), n.copy(x), n.sinc(x), n.sinc(x * 0)
n.angle(x), n.deg2rad(x), n.rad2deg(x), n.take_along_axis(x, i[:1], 1)
n.take_along_axis(x, i % 2, 0), n.max(x, 1, True), n.all(i, 0, True), n.std(x, 0, True)
n.var(i), n.var(x, 1, ddof=1), n.var(x, None, n.float32, None, 2, True), n.var(x, 0)
n.amax(x, 1, None, True), n.amin(i, 0), n.mean(x, 0, None, None, True), n.sum(x, 0, None, True)
""".strip().splitlines()
test_numpy = rows_test(
    [
        Row(
            lambda tf, x, i, text=text: eval(text, {"n": tf.experimental.numpy, "x": x, "i": i}),
            floats(2, 3, dtype=np.float64),
            ints(2, 3).astype(np.int64),
        )
        for text in NUMPY
    ]
)


@pytest.mark.parametrize(
    "draw",
    [
        "randn(2, 3)",
        "rand()",
        "random([2])",
        "uniform(-1, [1, 2])",
        "randint(9, size=4)",
        "poisson(3.0, 2)",
    ],
)
def test_numpys_random_names(draw, tensorflow):
    def result(tf):
        (random := tf.experimental.numpy.random).seed(3)
        try:
            return [eval(f"random.{draw}", {"random": random})]
        finally:
            tf.random.set_seed(None)

    assert_same(result(tenfold), result(tensorflow))


def sized_by_dimensions(tf, x):
    rows, columns = x.shape.dims
    tiled = tf.tile(x, [columns // rows, 1 + rows % 3])
    return tiled, tf.reshape(x, [-1, rows * columns]), tf.zeros([5 - rows, columns])


def filled_like_ragged(tf, x):
    shape = tf.shape(tf.RaggedTensor.from_row_lengths(x, [1, 0, 2]))
    made = tf.zeros(shape), tf.ones(shape, tf.int32), tf.fill(shape, 7)
    return tf.nest.flatten(made, expand_composites=True)


def dense_or_sparse(tf, x, dtype=None):
    convert = tf.compat.v1.convert_to_tensor_or_sparse_tensor
    return convert([1, 2], dtype), convert(tf.sparse.from_dense(x), dtype).values


test_shapes_as_arguments = rows_test(
    [
        Row(sized_by_dimensions, floats(2, 4), traced=False),
        Row(filled_like_ragged, floats(3, 2)),
        Row(dense_or_sparse, floats(3, 2)),
        Row(dense_or_sparse, floats(3, 2), "int32", raises=True),
    ]
)


@pytest.mark.parametrize("sizes", [(7, 2), (7, None), (None, 2)], ids=str)
def test_dimensions_have_arithmetic_and_order(sizes, tensorflow):
    def results(tf):
        a, b = tf.TensorShape(sizes).dims
        return repr([a + b, a - b, a * 2, 9 // b, a % b, a < b, a >= 3, b > 3])

    assert results(tenfold) == results(tensorflow)


def test_a_mirrored_generator_is_saved_as_one(tmp_path):
    strategy = tenfold.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    module = tenfold.Module()
    with strategy.scope():
        module.generator = tenfold.random.Generator.from_seed(1)
    module.draw = tenfold.function(lambda: module.generator.normal([2]), input_signature=[])
    tenfold.saved_model.save(module, tmp_path)
    expected = tenfold.random.Generator.from_seed(1).normal([2])
    assert_same([tenfold.saved_model.load(tmp_path).draw()], [expected])


def test_specs_name_the_class_of_their_values():
    values = tenfold.constant([1]), tenfold.sparse.eye(1), tenfold.ragged.constant([[1]])
    assert all(isinstance(x, tenfold.type_spec_from_value(x).value_type) for x in values)


def test_an_argument_may_choose_its_trace_type(tensorflow):
    def results(tf):
        class ByLength(tf.types.experimental.TraceType):
            def __init__(self, length):
                self.length = length

            def is_subtype_of(self, other):
                return self == other

            def most_specific_common_supertype(self, others):
                return None

            def placeholder_value(self, context):
                return self.length

            def __eq__(self, other):
                return self.length == other.length

            def __hash__(self):
                return self.length

        class Word:
            def __init__(self, text):
                self.text = text

            def __tf_tracing_type__(self, context):
                return ByLength(len(self.text))

        double = tf.function(lambda n: tf.constant(2 * n), autograph=False)
        found = [int(double(Word(text))) for text in ("ab", "cd", "efg")]
        return found, double.experimental_get_tracing_count()

    assert results(tenfold) == results(tensorflow)


def test_a_checkpoint_is_compared_with_objects(tensorflow, tmp_path):
    def compared(tf):
        shared = tf.Variable(1.0)
        path = tf.train.Checkpoint(a=shared, b=[shared, tf.Variable(2.0)]).write(f"{tmp_path}/c")
        view = tf.train.CheckpointView(path)
        matched, stored, live = view.diff(tf.train.Checkpoint(a=shared, c=tf.Variable(3.0)))
        return view.children(0), view.descendants(), list(matched), stored, list(map(float, live))

    assert compared(tenfold) == compared(tensorflow)


def test_converted_source_is_shown():
    def absolute(x):
        return -x if x < 0 else x

    assert "ag__.if_exp(" in tenfold.autograph.to_code(absolute)


RAGGED = """
tf.reshape(r.flat_values + 1, tf.shape(r)), tf.reshape(r, [-1]), tf.shape(r)[0], tf.shape(r)[2]
tf.broadcast_to(x[:3, None], tf.shape(r)), tf.shape(r).inner_shape, tf.shape(r).rank
tf.scalar_mul(2.0, r), tf.bitcast(r, tf.int32), tf.dynamic_partition(r, [1, 0, 1], 2)
tf.nn.embedding_lookup(x, tf.cast(r > 0, tf.int32))
tf.nn.experimental.stateless_dropout(r, 0.5, [1, 2])
tf.image.adjust_brightness(r, 0.5), tf.image.convert_image_dtype(r, tf.uint8, True)
tf.image.resize(tf.RaggedTensor.from_row_lengths(x[..., None], [1, 3]), [2, 2])
""".strip().splitlines()


def on_ragged(tf, x, source):
    r = tf.RaggedTensor.from_row_lengths(tf.ensure_shape(x, [4, 2]), [1, 0, 3])
    parts = tf.nest.flatten(eval(source, {"tf": tf, "x": x, "r": r}), expand_composites=True)
    return list(map(tf.convert_to_tensor, parts))


test_ragged = rows_test([Row(on_ragged, floats(4, 2), source) for source in RAGGED])


def test_printed_forms(tensorflow):
    def shown(tf):
        with tf.Graph().as_default():
            symbolic = [tf.compat.v1.placeholder(tf.int32, shape, "x") for shape in (None, [2])]
        columns = [tf.feature_column.numeric_column("a", 2)]
        spec = tf.feature_column.make_parse_example_spec(columns)
        return list(map(str, [*symbolic, tf.shape(tf.ragged.constant([[1], [2, 3]])), spec]))

    assert shown(tenfold) == shown(tensorflow)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_frozen_function_runs_in_tensorflow(is_loaded, tensorflow, tmp_path):
    model = tenfold.Module()
    model.table, model.scale = tenfold.Variable(floats(3, 2)), tenfold.Variable(2.0)
    inner = tenfold.function(lambda ids: tenfold.gather(model.table, ids), autograph=False)
    model.call = tenfold.function(
        lambda ids: inner(ids) * model.scale, [tenfold.TensorSpec([None], "int32")], autograph=False
    )
    function = model.call.get_concrete_function()
    if is_loaded:
        tenfold.saved_model.save(model, tmp_path, function)
        function = tenfold.saved_model.load(tmp_path).signatures["serving_default"]
    frozen = convert_variables_to_constants_v2(function)
    model.scale.assign(0.0)
    np.testing.assert_allclose(frozen(tenfold.constant([2]))[0], floats(3, 2)[2:] * 2)
    v1, data = tensorflow.compat.v1, frozen.graph.as_graph_def().SerializeToString()
    with v1.Graph().as_default(), v1.Session() as session:
        v1.import_graph_def(v1.GraphDef.FromString(data), name="")
        np.testing.assert_allclose(session.run("Identity:0", {"ids:0": [2]}), floats(3, 2)[2:] * 2)


@pytest.mark.parametrize("name", ["fftnd", "ifftnd", "rfftnd", "irfftnd"])
@pytest.mark.parametrize("options", [{}, {"axes": [0, -1], "norm": "ortho"}, {"norm": "forward"}])
def test_transforms_along_axes(name, options):
    x = floats(2, 3, 4) if name == "rfftnd" else complexes(2, 3, 4)
    expected = getattr(np.fft, name[:-1])(x, **options)
    np.testing.assert_allclose(getattr(tenfold.signal, name)(x, **options), expected, atol=1e-5)
