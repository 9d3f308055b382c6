import numpy as np

import tenfold
from tests.ops.layouts import channels_first
from tests.ops.old_graphs import in_old_graph
from tests.ops.table import FLOATS, Case, normal, table_test

INVALID = "InvalidArgumentError"
PLAIN = {"strides": [1, 1, 1, 1], "padding": "VALID"}
STRIDED = {"strides": [1, 2, 2, 1], "padding": "SAME"}
UNEVEN = {
    "strides": [1, 2, 1, 1],
    "padding": "EXPLICIT",
    "explicit_paddings": [0, 0, 1, 2, 0, 1, 0, 0],
}
SOLID = {"strides": [1, 2, 1, 2, 1], "padding": "SAME"}
X, W, Y = normal(2, 7, 6, 4), normal(3, 2, 4, 5), normal(2, 4, 3, 5)
X3, W3, Y3 = normal(2, 5, 4, 3, 2), normal(3, 2, 2, 2, 3), normal(2, 3, 4, 2, 3)
DEPTHWISE_Y = normal(2, 4, 3, 20)

CASES = [
    Case("Conv2D", X, W, **STRIDED, dtypes=[*FLOATS, "int32"]),
    Case("Conv2D", X, W, **UNEVEN, id="explicit"),
    Case("Conv2D", X, W, **PLAIN, dilations=[1, 2, 3, 1], id="dilated"),
    Case("Conv2D", X, normal(1, 1, 4, 3), **STRIDED, id="pointwise"),
    Case("Conv2D", X, normal(3, 3, 2, 6), **STRIDED, id="grouped"),
    Case("Conv2D", normal(0, 7, 6, 4), W, **STRIDED, id="empty"),
    Case("Conv2D", X, normal(10, 1, 4, 1), strides=[1, 2, 2, 1], padding="VALID", id="no-room"),
    Case("Conv2D", X, normal(9, 1, 4, 1), **PLAIN, id="too-large", raises=INVALID),
    Case("Conv2D", X, normal(3, 3, 3, 5), **PLAIN, id="channels", raises=INVALID),
    Case("Conv2D", X, normal(3, 3, 4, 0), **PLAIN, id="no-filters"),
    Case("Conv2D", normal(7, 6, 4), W, **PLAIN, id="rank", raises=INVALID),
    Case("Conv2D", X, W, strides=[1, 0, 1, 1], padding="SAME", id="stride", raises=INVALID),
    Case("Conv2D", X, W, strides=[2, 1, 1, 1], padding="SAME", raises="UnimplementedError"),
    Case("Conv2D", X, W, strides=[1] * 4, padding="EXPLICIT", id="no-widths", raises=INVALID),
    Case(channels_first("Conv2D", input="image", filter="other"), X, W, **UNEVEN),
    Case("Conv2DBackpropInput", [2, 7, 6, 4], W, Y, **STRIDED, dtypes=["float32", "float16"]),
    Case("Conv2DBackpropInput", [2, 3, 4, 4], W, normal(2, 1, 3, 5), **PLAIN, id="one-row"),
    Case("Conv2DBackpropInput", [2, 2, 1, 4], W, normal(2, 1, 1, 5), **STRIDED, id="one-pixel"),
    Case("Conv2DBackpropInput", [7, 6], W, Y, **STRIDED, id="two-sizes"),
    Case("Conv2DBackpropInput", [2, 9, 6, 4], W, Y, **STRIDED, id="sizes", raises=INVALID),
    Case(
        channels_first(
            "Conv2DBackpropInput", input_sizes="shape", filter="other", out_backprop="image"
        ),
        *([2, 7, 6, 4], W, Y),
        **STRIDED,
    ),
    Case("Conv2DBackpropFilter", X, [3, 2, 4, 5], Y, **STRIDED),
    Case("Conv2DBackpropFilter", X, [3, 2, 4, 6], Y, **STRIDED, id="sizes", raises=INVALID),
    Case(
        channels_first(
            "Conv2DBackpropFilter", input="image", filter_sizes="other", out_backprop="image"
        ),
        *(X, [3, 2, 4, 5], Y),
        **STRIDED,
    ),
    Case("DepthwiseConv2dNative", X, normal(3, 3, 4, 1), **STRIDED, dtypes=["float32", "float64"]),
    Case("DepthwiseConv2dNative", X, W, **STRIDED, id="multiplier"),
    Case("DepthwiseConv2dNative", X, normal(3, 3, 2, 1), **PLAIN, id="channels", raises=INVALID),
    Case(channels_first("DepthwiseConv2dNative", input="image", filter="other"), X, W, **STRIDED),
    Case("DepthwiseConv2dNativeBackpropInput", [2, 7, 6, 4], W, DEPTHWISE_Y, **STRIDED),
    Case("DepthwiseConv2dNativeBackpropFilter", X, [3, 2, 4, 5], DEPTHWISE_Y, **STRIDED),
    Case("Conv3D", X3, W3, **SOLID),
    Case(channels_first("Conv3D", input="image", filter="other"), X3, W3, **SOLID),
    Case("Conv3DBackpropInputV2", [2, 5, 4, 3, 2], W3, Y3, **SOLID),
    Case("Conv3DBackpropFilterV2", X3, [3, 2, 2, 2, 3], Y3, **SOLID),
    Case(in_old_graph("Conv3DBackpropInput"), X3, W3, Y3, **SOLID),
    Case(in_old_graph("Conv3DBackpropFilter"), X3, W3, Y3, **SOLID),
    Case("Conv", normal(2, 3, 7, 6, 4), W, **STRIDED, batch_dims=2),
    Case("Conv", normal(7, 4), normal(4, 5), strides=[1, 1], padding="SAME", raises=INVALID),
    Case("Conv", X3, W3, **SOLID, id="3D"),
]


def like(name, **attrs):
    """TensorFlow has the V2 gradients only under XLA, so it runs the first version."""

    def run(tf, x, w, y):
        if tf is tenfold:
            return getattr(tf.raw_ops, name + "V2")(input=x, filter=w, out_backprop=y, **attrs)
        if "Input" in name:
            return tf.raw_ops.Conv2DBackpropInput(
                input_sizes=x.shape, filter=w, out_backprop=y, **attrs
            )
        return tf.raw_ops.Conv2DBackpropFilter(
            input=x, filter_sizes=w.shape, out_backprop=y, **attrs
        )

    return Case(run, X, W, Y, id=name + "V2")


def with_gradients(tf, x, w, *, dilations, **attrs):
    """A convolution and both its gradients.

    TensorFlow's CPU lacks the gradients of grouped and of dilated ones, so there each group runs
    alone, and the filter has its zeros written out.
    """
    _, down, across, _ = (1, 1, 1, 1) if tf is tenfold else dilations
    if tf is tenfold:
        attrs["dilations"] = dilations

    def run(x, taps):
        height, width, *channels = taps.shape
        w = np.zeros(((height - 1) * down + 1, (width - 1) * across + 1, *channels), taps.dtype)
        w[::down, ::across] = taps
        y = tf.raw_ops.Conv2D(input=x, filter=w, **attrs).numpy()
        places = np.arange(y[..., 0].size, dtype=y.dtype).reshape(*y.shape[:3], 1)
        common = {"out_backprop": np.cos(places * taps[0, 0, 0]), **attrs}
        to_input = tf.raw_ops.Conv2DBackpropInput(input_sizes=x.shape, filter=w, **common)
        to_filter = tf.raw_ops.Conv2DBackpropFilter(input=x, filter_sizes=w.shape, **common)
        return y, to_input.numpy(), to_filter.numpy()[::down, ::across]

    groups = 1 if tf is tenfold else x.shape[-1] // w.shape[-2]
    parts = map(run, np.split(x.numpy(), groups, -1), np.split(w.numpy(), groups, -1))
    # Errors are judged against the typical element, which strides can leave at 0: hence the offset.
    return [tf.constant(np.concatenate(each, -1) + 1) for each in zip(*parts, strict=True)]


def random_case(seed):
    rng = np.random.default_rng(seed)
    window, strides, dilations = (rng.integers(1, high, 2) for high in (5, 4, 4))
    groups, depth, filters = rng.integers(1, 4, 3).tolist()
    padding = ["SAME", "VALID", "EXPLICIT"][seed % 3]
    widths = rng.integers(0, 5, 4) * (padding == "EXPLICIT")
    smallest = (window - 1) * dilations + 1 - widths[::2] - widths[1::2]
    space = np.maximum(smallest * (padding != "SAME"), 1) + rng.integers(0, 8, 2)
    return Case(
        with_gradients,
        normal(rng.choice([0, 1, 1, 2, 2, 3]), *space, groups * depth),
        normal(*window, depth, groups * filters),
        strides=[1, *strides.tolist(), 1],
        dilations=[1, *dilations.tolist(), 1],
        padding=padding,
        explicit_paddings=[0, 0, *widths.tolist(), 0, 0] * (padding == "EXPLICIT"),
        id=f"seed{seed}",
        dtypes=["float64" if seed % 4 == 0 else "float32"],
    )


CASES += [like("Conv2DBackpropInput", **STRIDED), like("Conv2DBackpropFilter", **STRIDED)]

test_matches_tensorflow = table_test(CASES)
test_random_convolutions_match_tensorflow = table_test(map(random_case, range(36)))
