import numpy as np

import tenfold
from tests.ops.table import Case, array, inf, normal, table_test, uniform

BAD = "InvalidArgumentError"
GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
KERNELS = [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
]
IMAGES = normal(2, 7, 10, 3)
SPIKE = np.ones((1, 6, 6, 1))
SPIKE[0, 0, 0] = inf


def on_each_grid(op, *inputs, id=""):
    return [Case(op, *inputs, id="-".join([id, *grid]), **grid) for grid in GRIDS]


CASES = [
    *[
        case
        for op in ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic")
        for case in [
            *on_each_grid(op, IMAGES, [3, 23]),
            *on_each_grid(op, IMAGES, [21, 20], id="whole"),
            Case(op, IMAGES, [1, 1], align_corners=True, dtypes=["uint8", "float16"]),
            Case(op, normal(0, 2, 2, 1), [3, 3], id="empty"),
            Case(op, IMAGES, [0, 3], id="no-height", raises=BAD),
        ]
    ],
    Case("ResizeBilinear", array(SPIKE), [6, 6], id="same-size"),
    Case("ResizeBilinear", normal(3, 3, 1), [2, 2], id="rank", raises=BAD),
    Case("ResizeBilinear", IMAGES, [2, 2], **GRIDS[1], **GRIDS[2], id="both", raises=BAD),
    # Exact arithmetic would pick other pixels.
    *on_each_grid("ResizeNearestNeighbor", normal(1, 26, 14, 1), [22, 46], id="rounding"),
    *on_each_grid("ResizeNearestNeighbor", normal(1, 2, 1, 1), [82, 41], id="whole-rounding"),
    Case("ResizeArea", IMAGES, [3, 23], dtypes=["float32", "uint8"]),
    Case("ResizeArea", IMAGES, [4, 4], align_corners=True, id="aligned"),
    Case("ResizeArea", normal(1, 1, 3, 2), [4, 4], align_corners=True, id="one-row"),
    Case("ResizeArea", normal(1, 40, 31, 2), [3, 1], id="many-taps"),
    *on_each_grid("ResizeBilinearGrad", normal(2, 3, 53, 3), IMAGES),
    *on_each_grid("ResizeBicubicGrad", normal(2, 3, 23, 3), IMAGES),
    *on_each_grid("ResizeNearestNeighborGrad", normal(2, 3, 23, 3), [7, 10]),
    Case("ResizeBilinearGrad", normal(2, 3, 4, 3, dtype="float32"), IMAGES, dtypes=["float16"]),
    Case("ResizeNearestNeighborGrad", normal(1, 4, 6, 2), [2, 3], dtypes=["float64", "int32"]),
    Case("ResizeNearestNeighborGrad", array(SPIKE), [4, 9], id="infinity-stays-put"),
    *[
        Case("ScaleAndTranslate", IMAGES, [4, 16], [0.6, 1.7], [0.3, -2.0], kernel_type=k, id=k)
        for k in KERNELS
    ],
    Case(
        "ScaleAndTranslate",
        uniform(0, 255, 1, 9, 9, 1),
        [3, 5],
        [0.4, 0.5],
        [0.0, 2.0],
        antialias=False,
        dtypes=["uint8"],
    ),
    Case("ScaleAndTranslate", IMAGES, [2, 2], [0.0, 1.0], [0.0, 0.0], id="no-scale", raises=BAD),
    Case("ScaleAndTranslate", IMAGES, [2, 2], [1.0] * 2, [0.0] * 2, kernel_type="x", raises=BAD),
    Case("ScaleAndTranslateGrad", normal(2, 4, 16, 3), IMAGES, [0.6, 1.7], [0.3, -2.0]),
]

test_matches_tensorflow = table_test(CASES)


def test_bilinear_pixels_truncate_as_in_tensorflow(tensorflow, monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "never")
    images = np.random.default_rng(0).integers(0, 256, (1, 30, 30, 3), np.uint8)
    for size in ([9, 50], [50, 9]):
        ours, theirs = (
            tf.raw_ops.ResizeBilinear(images=images, size=size, half_pixel_centers=True).numpy()
            for tf in (tenfold, tensorflow)
        )
        np.testing.assert_array_equal(ours.astype(np.uint8), theirs.astype(np.uint8))
