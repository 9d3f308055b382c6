import zlib

from tests.ops.table import Case, array, inf, table_test

INVALID = "InvalidArgumentError"


def twice(tf, shape, *parameters, seed):
    """The second call shows how far the first moved the stream."""
    names = "means", "stdevs", "minvals", "maxvals"
    inputs = dict(zip(names, parameters, strict=True))
    sample = tf.raw_ops.ParameterizedTruncatedNormal
    return [sample(shape=shape, **inputs, seed=seed, seed2=5) for _ in range(2)]


def draw(shape, *parameters, **options):
    """Each row has its own seed, since eager ops with equal attributes share a stream."""
    seed = zlib.crc32(options["id"].encode())
    return Case(twice, shape, *map(array, parameters), seed=seed, **options)


CASES = [
    draw([3, 9], 1, 2, -3, 4, dtypes=["float32", "float64"], id="wide"),
    draw([30], 0, 1, -0.5, 0.7, dtypes=["float32", "float64"], id="narrow"),
    draw([30], 0, 1, 3, inf, dtypes=["float32", "float64"], id="tail"),
    draw([30], 0, 2, -inf, -1, id="left-tail"),
    draw([3, 5], [0, 1, 2], 1, [-2, 0.5, 4], [2, 1.5, 9], id="rows"),
    draw([0, 5], 0, 1, -1, 1, id="empty"),
    draw([5], 0, 1, 2, 1, id="reversed", raises=INVALID),
    draw([3, 5], [0, 1], 1, -1, 1, id="misfit", raises=INVALID),
    draw([2, 3], [0, 1], [1, 0], -1, 1, id="no-deviation", raises=INVALID),
    draw([90], 0.1, 1.2, 1, 1.2, dtypes=["float16"], id="rounding-decides"),
]

test_matches_tensorflow = table_test(CASES)
