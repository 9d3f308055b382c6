import numpy as np

from tests.ops.table import Case, Input, array, inf, nan, normal, table_test, uniform

BAD = "InvalidArgumentError"
V2, V3, V4, V5 = (f"NonMaxSuppressionV{version}" for version in range(2, 6))
COMBINED = "CombinedNonMaxSuppression"


def boxes(*shape):
    def make(rng, _):
        corners = rng.uniform(-0.1, 0.9, (*shape, 2))
        return np.concatenate([corners, corners + rng.uniform(-0.1, 0.3, (*shape, 2))], -1)

    return Input(make)


def scored(count):
    return boxes(count), uniform(0, 1, count)


TIED = Input(lambda rng, _: rng.integers(0, 4, 300))
FLAT = [[0, 0, 0, 1.0], [0, 0, 0, 1], [0, 0, 1, 1], [0, 0, 1, 0.5], [1, 1, 0, 0]]
OUTLINES = array(
    [[[0.1, 0.2, 0.8, 0.9], [-0.5, 0.5, 0.5, 1.5], [0.9, 0, 0.1, 1], [2, 2, 3, 3]] * 3], "float32"
)

CASES = [
    Case("NonMaxSuppression", *scored(50), 20, iou_threshold=0.2),
    Case(V2, *scored(3000), 3000, 0.3, id="thousands"),
    Case(V2, boxes(300), TIED, 200, 0.2, id="ties"),
    Case(V2, FLAT, [5.0, 4, 3, 2, 1], 9, 0.5, id="no-area-and-exact-threshold"),
    Case(V2, boxes(4), [nan, -inf, inf, 0.0], 9, 0.5, id="non-finite"),
    Case(V2, *scored(0), 5, 0.5, id="empty"),
    Case(V2, *scored(3), 5, 1.5, id="threshold", raises=BAD),
    Case(V2, *scored(3), -1, 0.5, id="negative-size", raises=BAD),
    Case(V2, boxes(3), normal(4), 5, 0.5, id="counts", raises=BAD),
    Case(V3, *scored(900), 150, array(0.1), array(0.4), dtypes=["float32", "float16"]),
    Case(V3, *scored(9), 0, 0.5, 0.0, id="none-wanted"),
    Case(V4, *scored(20), 30, 0.1, 0.3, pad_to_max_output_size=True),
    Case(V4, *scored(20), 30, 0.1, 0.3, id="unpadded"),
    Case(V5, *scored(40), 50, 0.2, 0.1, 0.0, pad_to_max_output_size=True, id="hard"),
    Case(V5, *scored(200), 150, 0.2, 0.3, 0.1, id="soft"),
    Case(V5, *scored(500), 20, 0.2, 0.0, 0.5, id="soft-few-wanted"),
    Case(V5, boxes(60), normal(60), 70, 0.5, -inf, 0.2, id="soft-negative-scores"),
    Case(V5, *scored(3), 5, 0.5, 0.0, -1.0, id="sigma", raises=BAD),
    Case("NonMaxSuppressionWithOverlaps", uniform(0, 1, 200, 200), normal(200), 99, 0.9, -1.0),
    Case("NonMaxSuppressionWithOverlaps", normal(2, 3), normal(2), 9, 0.5, 0.0, raises=BAD),
    Case(COMBINED, boxes(2, 200, 1), uniform(0, 1, 2, 200, 6), 8, 30, 0.2, 0.1, id="shared"),
    Case(
        COMBINED,
        *(boxes(2, 9, 3), uniform(0, 1, 2, 9, 3), 4, 50, 0.1, 0.6),
        pad_per_class=True,
        clip_boxes=False,
    ),
    Case(COMBINED, boxes(1, 0, 1), normal(1, 0, 2), 3, 4, 0.5, 0.0, id="empty"),
    Case(COMBINED, boxes(1, 4, 2), normal(1, 4, 3), 3, 4, 0.5, 0.0, id="classes", raises=BAD),
    *[Case("DrawBoundingBoxes", normal(1, 9, 11, n), OUTLINES, id=str(n)) for n in (1, 4)],
    *[
        Case("DrawBoundingBoxesV2", normal(1, 9, 11, n), OUTLINES, normal(3, 4), id=str(n))
        for n in (1, 3)
    ],
    Case("DrawBoundingBoxes", normal(1, 9, 11, 2), OUTLINES, id="channels", raises=BAD),
    Case(V5, [[0, 0, 1, 1.0]] * 2, [inf, inf], 2, 0.5, 0.0, 1e-9, id="a-score-decays-to-nan"),
]

test_matches_tensorflow = table_test(CASES)
