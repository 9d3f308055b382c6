"""Ops whose result has the shape of an input, the one that an input spells, or theirs broadcast."""

from __future__ import annotations

from functools import partial
from typing import Any

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.inference.facts import SCALAR, Facts, broadcast, either, merged
from tenfold.core.inference.rules import otherwise


@otherwise(
    """AsString DecodeBase64 EncodeBase64 DecodeCompressed StaticRegexFullMatch StaticRegexReplace
    RegexFullMatch RegexReplace StringLength StringLower StringUpper StringStrip StringToHashBucket
    StringToHashBucketFast StringToHashBucketStrong StringToNumber UnicodeScript UnicodeTranscode
    FFT FFT2D FFT3D IFFT IFFT2D IFFT3D DrawBoundingBoxes DrawBoundingBoxesV2 Cumsum Cumprod Roll
    ReverseV2 ClipByValue Softmax LogSoftmax ApplyAdam ApplyGradientDescent TensorScatterUpdate
    TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin TensorStridedSliceUpdate
    MatrixBandPart MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MaxPoolGrad MaxPoolGradV2
    MaxPool3DGrad Dilation2DBackpropInput LRNGrad Relu Relu6 Elu Selu LeakyRelu Softplus
    XlaDynamicUpdateSlice CollectiveReduceV2 CollectiveBcastSendV2 CollectiveAllToAllV2"""
)
def _like_first(x: Facts, *_: Facts) -> TensorShape:
    return x.shape


def _shaped_by(position: int, *inputs: Facts) -> TensorShape:
    return inputs[position].as_shape()


otherwise("SparseToDense")(partial(_shaped_by, 1))
otherwise("ScatterNd")(partial(_shaped_by, 2))
otherwise("CollectiveBcastRecvV2")(partial(_shaped_by, 3))
otherwise("Conv2DBackpropFilter Conv3DBackpropFilterV2")(partial(_shaped_by, 1))
otherwise("DepthwiseConv2dNativeBackpropFilter")(partial(_shaped_by, 1))
otherwise(
    """Fill Empty StridedSliceGrad AvgPoolGrad AvgPool3DGrad Conv3DBackpropInputV2
    DepthwiseConv2dNativeBackpropInput RandomUniform RandomUniformInt RandomStandardNormal
    TruncatedNormal ParameterizedTruncatedNormal StatelessRandomUniform StatelessRandomUniformV2
    StatelessRandomUniformInt StatelessRandomUniformIntV2 StatelessRandomUniformFullInt
    StatelessRandomUniformFullIntV2 StatelessRandomNormal StatelessRandomNormalV2
    StatelessTruncatedNormal StatelessTruncatedNormalV2 StatelessRandomGammaV2
    StatelessRandomGammaV3 StatelessRandomPoisson StatelessRandomBinomial
    StatelessParameterizedTruncatedNormal"""
)(partial(_shaped_by, 0))


@otherwise("RandomGamma RandomPoisson RandomPoissonV2")
def _samples(shape: Facts, parameter: Facts) -> TensorShape:
    return shape.as_shape() + parameter.shape


@otherwise("AddN")
def _summed(inputs: list[Facts], *, T: DType) -> Facts:
    held = either(inputs).held if T is dtypes.variant else None
    return Facts(merged(x.shape for x in inputs), held=held)


@otherwise("SelectV2 Complex Substr")
def elementwise(*inputs: Any) -> TensorShape:
    return broadcast(*[x.shape for x in inputs])


@otherwise("RandomIndexShuffle")
def _shuffled_indices(index: Facts, seed: Facts, largest: Facts) -> TensorShape:
    return broadcast(broadcast(index.shape, largest.shape), seed.shape[:-1])


@otherwise("IsotonicRegression")
def _two_like_first(x: Facts) -> list[TensorShape]:
    return [x.shape, x.shape]


@otherwise("Timestamp")
def _one_value() -> TensorShape:
    return SCALAR
