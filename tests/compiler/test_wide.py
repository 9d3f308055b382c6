"""Code that is shaped for AVX-512, run on any processor: LLVM splits the vectors that it lacks."""

import re
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import tenfold as tf
from tenfold import prims as p
from tenfold.compiler.cpu.backend import CpuBackend
from tenfold.compiler.cpu.target import host_target
from tenfold.compiler.llvm import engine
from tenfold.runtime.devices import PLACEMENT
from tests.compiler.programs import check_program, check_seed, traced

FEATURES = "+avx2,+avx512f,+avx512bf16"
DOT = "llvm.x86.avx512bf16.dpbf16ps.512"
EMULATED_DOT = """
define internal <16 x float> @dot(<16 x float> %total, <32 x bfloat> %x, <32 x bfloat> %y) {
  %a = bitcast <32 x bfloat> %x to <16 x i32>
  %b = bitcast <32 x bfloat> %y to <16 x i32>
  %sum = call <16 x float> @half(<16 x float> %total, <16 x i32> %a, <16 x i32> %b)
  %c = shl <16 x i32> %a, splat (i32 16)
  %d = shl <16 x i32> %b, splat (i32 16)
  %both = call <16 x float> @half(<16 x float> %sum, <16 x i32> %c, <16 x i32> %d)
  ret <16 x float> %both
}
define internal <16 x float> @half(<16 x float> %total, <16 x i32> %a, <16 x i32> %b) {
  %c = and <16 x i32> %a, splat (i32 -65536)
  %d = and <16 x i32> %b, splat (i32 -65536)
  %x = bitcast <16 x i32> %c to <16 x float>
  %y = bitcast <16 x i32> %d to <16 x float>
  %product = fmul <16 x float> %x, %y
  %sum = fadd <16 x float> %total, %product
  ret <16 x float> %sum
}
"""


class Wide(CpuBackend):
    def __init__(self, bfloat16=False):
        self.host = host_target()
        super().__init__(replace(self.host, features=FEATURES, l2_bytes=1 << 20, bfloat16=bfloat16))

    def build(self, regions):
        (source, entries), host = self.source(regions), self.host
        self.text = source
        text = re.sub(f"declare .*@{DOT}.*", EMULATED_DOT, self.text).replace(DOT, "dot")
        text = text.replace("bfloat", "i16")
        return engine.generate(text, host.triple, host.cpu, host.features), entries

    def load(self, code):
        return CpuBackend(self.host).load(code)


@pytest.mark.parametrize("seed", range(40))
def test_random_programs(seed):
    check_seed(Wide(), seed)


def test_winograd_with_filters_as_they_lie():
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-2, 3, s).astype("f4") for s in [(1, 11, 12, 250), (3, 3, 250, 245)])
    program = traced(lambda x, w: [p.rint(p.convolve(x, w, (1, 1), (1, 1), [(1, 1)] * 2))], x, w)
    check_program(Wide(), program, [x], [w])


def rounded(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


@pytest.mark.parametrize(
    ("image", "window"), [((2, 9, 7, 6), (3, 3, 6, 37)), ((1, 5, 5, 3), (2, 2, 3, 64))]
)
def test_bfloat16_rounds_the_operands_and_nothing_else(image, window):
    def layer(x, w):
        return [p.convolve(x, w, (1, 1), (1, 1), [(1, 1), (0, 1)])]

    x, w = (np.random.default_rng(0).normal(size=s).astype(np.float32) for s in (image, window))
    (expected,) = layer(p.constant(rounded(x)), p.constant(rounded(w)))

    def compare(got, exact):
        np.testing.assert_allclose(got, expected.array, atol=1e-5)
        assert 1e-4 < np.abs(got - exact).max() / np.abs(exact).max() < 1e-2

    backend = Wide(bfloat16=True)
    check_program(backend, traced(layer, x, w), [x], [w], compare=compare)
    assembly = engine.generate(
        backend.text, "x86_64-unknown-linux-gnu", "znver4", "", assembly=True
    )
    assert "vdpbf16ps" in assembly and "call" not in assembly.split("kernel1:")[1]


def test_bfloat16_is_off_until_asked_for_and_needs_the_instructions():
    option = "auto_mixed_precision_onednn_bfloat16"
    assert not PLACEMENT.default.backend().target.bfloat16
    tf.config.optimizer.set_experimental_options({option: True})
    try:
        target = PLACEMENT.default.backend().target
    finally:
        tf.config.optimizer.set_experimental_options({option: False})
    assert target.bfloat16 == ("+avx512bf16" in target.features)
