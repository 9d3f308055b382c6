import numpy as np
import pytest

import tenfold
from tests.ops.table import COMPLEX, Case, normal, table_test

BAD = "InvalidArgumentError"
SINGLE = ["complex64"]

CASES = [
    Case("RFFT", normal(4099, 32), [32], id="shared-among-threads"),
    *[
        Case(f"{prefix}FFT{suffix}", normal(2, 3, 4, 5), dtypes=COMPLEX)
        for prefix in ("", "I")
        for suffix in ("", "2D", "3D")
    ],
    Case("FFT", normal(2, 0), dtypes=SINGLE, id="empty"),
    Case("FFT2D", normal(4), dtypes=SINGLE, id="too-few-axes", raises=BAD),
    Case("RFFT", normal(3, 16), [16]),
    Case("RFFT", normal(3, 16), [7], dtypes=["float64"], Tcomplex=tenfold.complex128),
    Case("RFFT", normal(0, 8), [8], id="empty"),
    Case("RFFT", normal(2, 0), [0], id="no-length"),
    Case("RFFT", normal(4), [8], id="short", raises=BAD),
    Case("RFFT", normal(4), [-1], id="negative", raises=BAD),
    Case("RFFT", normal(4), [2, 2], id="two-lengths", raises=BAD),
    Case("RFFT2D", normal(2, 6, 7), [5, 6]),
    Case("RFFT3D", normal(4, 6, 7), [3, 6, 7]),
    Case("IRFFT", normal(3, 9), [16], dtypes=SINGLE),
    Case("IRFFT", normal(3, 9), [7], dtypes=["complex128"], Treal=tenfold.float64),
    Case("IRFFT", normal(3), [8], dtypes=SINGLE, id="short", raises=BAD),
    Case("IRFFT2D", normal(2, 6, 5), [5, 6], dtypes=SINGLE),
    Case("IRFFT3D", normal(4, 6, 4), [3, 6, 7], dtypes=SINGLE),
    Case("RFFT", normal(3, 12), [12], id="not-a-power-of-two"),
]

test_matches_tensorflow = table_test(CASES)


# TensorFlow has no CPU kernel for the ops below.
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_transforms_along_chosen_axes(name):
    x = np.random.default_rng(0).normal(size=(4, 3, 5))
    x = x.astype(np.float32 if name == "rfft" else np.complex64)
    got = getattr(tenfold.raw_ops, f"{name.upper()}ND")(input=x, fft_length=[3, 6], axes=[0, -1])
    want = getattr(np.fft, f"{name}n")(x, [3, 6], [0, 2])
    np.testing.assert_allclose(got.numpy(), want, atol=1e-5)


@pytest.mark.parametrize("name", ["FFT2D", "IFFT2D"])
def test_one_large_image_goes_in_two_passes(tensorflow, name):
    x = np.random.default_rng(0).normal(size=(300, 900)).astype(np.float32).view(np.complex64)
    got, want = (getattr(tf.raw_ops, name)(input=x).numpy() for tf in (tenfold, tensorflow))
    np.testing.assert_allclose(got, want, atol=2e-5 * np.abs(want).mean())


def test_repeated_axes_are_refused():
    with pytest.raises(tenfold.errors.InvalidArgumentError, match="repeated"):
        tenfold.raw_ops.RFFTND(input=np.ones((2, 2), np.float32), fft_length=[2, 2], axes=[1, -1])


@pytest.mark.parametrize("name", ["FFT", "IFFT", "FFT2D", "IFFT2D", "FFT3D", "IFFT3D"])
def test_old_batch_names(name):
    x = np.arange(24, dtype=np.complex64).reshape(2, 3, 4)
    old, new = (getattr(tenfold.raw_ops, each)(input=x) for each in (f"Batch{name}", name))
    np.testing.assert_array_equal(old.numpy(), new.numpy())
