import numpy as np

from tenfold.base import dtypes
from tests.ops.old_graphs import by_position, in_old_graph
from tests.ops.table import Case, Input, array, nan, normal, table_test

INVALID = "InvalidArgumentError"
WIDE = ["float64", "complex128"]
SQUARES = normal(2, 4, 4)
POSITIVE = Input(lambda rng, _: 0.3 * rng.normal(size=(2, 4, 4)) + 3 * np.eye(4))


def unique_parts(op):
    """A decomposition's outputs without their arbitrary phases, and their product."""

    def run(tf, x, **attrs):
        parts = [part.numpy() for part in (op if callable(op) else named)(tf, x, **attrs)]
        rank = min(x.shape[-2:])
        if name.endswith("Qr"):
            unique = [abs(parts[1]), parts[0] @ parts[1]]
        elif name.endswith("Svd"):
            s, u, v = parts
            back = v[..., :rank].swapaxes(-1, -2).conj()
            unique = [s, u[..., :rank] * s[..., None, :] @ back]
        else:
            e, v = parts
            ordered = e if "SelfAdjoint" in name else np.sort_complex(e.round(9))
            unique = [ordered, v * e[..., None, :] @ np.linalg.inv(v)]
        return [tf.constant(each) for each in (*unique, *(part.shape for part in parts))]

    def named(tf, x, **attrs):
        return by_position(tf, op, x, **attrs)

    name = run.__name__ = getattr(op, "__name__", op)
    return run


def values_only(tf, x, *, name, **attrs):
    values, *vectors = by_position(tf, name, x, **attrs)
    return values, tf.constant([len(each.shape) for each in vectors])


def stacked(tf, x, *, name):
    return tf.constant(abs(in_old_graph(name)(tf, x).numpy()))


CASES = [
    Case("Cholesky", POSITIVE, dtypes=["float32", "float64"]),
    Case("Cholesky", array([[4, 9], [1 + 1j, 3]], "complex64"), id="complex"),
    Case("Cholesky", array([[[1, 2], [2, 1]], [[2, 0], [1, 2]]]), id="indefinite"),
    Case("Cholesky", normal(2, 3), id="oblong", raises=INVALID),
    Case(in_old_graph("BatchCholesky"), POSITIVE),
    Case("MatrixDeterminant", SQUARES, dtypes=WIDE),
    Case("MatrixDeterminant", normal(2, 0, 0), id="empty"),
    Case("MatrixDeterminant", normal(3), id="vector", raises=INVALID),
    Case(in_old_graph("BatchMatrixDeterminant"), POSITIVE),
    Case("LogMatrixDeterminant", SQUARES, dtypes=WIDE),
    Case("LogMatrixDeterminant", array([[1, 2], [2, 4]]), id="singular"),
    Case(unique_parts("Qr"), normal(2, 5, 3), dtypes=WIDE),
    Case(unique_parts("Qr"), normal(5, 3), full_matrices=True),
    Case(unique_parts("Svd"), normal(2, 3, 5), dtypes=WIDE),
    Case(unique_parts("Svd"), normal(5, 3), full_matrices=True),
    Case(unique_parts(in_old_graph("BatchSvd")), SQUARES),
    Case("Svd", normal(0, 3), id="empty"),
    Case(values_only, SQUARES, name="Svd", compute_uv=False, id="Svd"),
    Case(values_only, array([[nan, 1], [1, 2]]), name="Svd", compute_uv=False, id="Svd-nan"),
    Case(unique_parts("SelfAdjointEigV2"), SQUARES, dtypes=["float64"]),
    Case(
        unique_parts("SelfAdjointEigV2"), array([[4, 9], [1 + 1j, 3]], "complex128"), id="complex"
    ),
    Case(unique_parts(in_old_graph("BatchSelfAdjointEigV2")), SQUARES, dtypes=["float64"]),
    Case(values_only, SQUARES, name="SelfAdjointEigV2", compute_v=False, dtypes=["float64"]),
    Case(stacked, normal(3, 3), name="SelfAdjointEig", dtypes=["float64"]),
    Case(stacked, SQUARES, name="BatchSelfAdjointEig", dtypes=["float64"], id="batch"),
    Case(unique_parts("Eig"), SQUARES, Tout=dtypes.complex128, dtypes=WIDE),
    Case("Lu", SQUARES, dtypes=WIDE),
    Case("Lu", normal(2, 0, 0), output_idx_type=dtypes.int64, id="empty"),
    Case("Lu", array([[1, 2], [2, 4]]), id="singular", raises=INVALID),
    Case("MatrixSquareRoot", POSITIVE, dtypes=WIDE),
    Case(
        "MatrixSquareRoot", array([[3, 1, 1], [-1, 5, 2], [1, 1, 4]]), dtypes=["float64"], id="any"
    ),
    Case("MatrixSquareRoot", array([[4, 0, 0], [1, 4, 0], [2, 1, 4]]), id="defective"),
    Case("MatrixSquareRoot", array([[-4]]), id="negative"),
    Case("MatrixSquareRoot", array(np.roll(np.eye(5), 1, 0)), dtypes=["float64"], id="cycle"),
    Case("MatrixSquareRoot", normal(9, 9), dtypes=["complex128"], id="scattered"),
    Case("Lu", normal(2, 40, 40), dtypes=["float64"], id="in-blocks"),
]

test_matches_tensorflow = table_test(CASES)
