"""`tf.compat.v1.distributions`: those that policies and autoencoders commonly use."""

import math as _math
from typing import Any

import tenfold as _tf

_HALF_LOG_TAU = 0.5 * _math.log(_math.tau)


class Distribution:
    """A batch of distributions of scalars. A subclass has `_sample_n` and `log_prob`."""

    def __init__(self, model: Any, dtype: Any, validate_args: bool, name: str) -> None:
        """`model` is a tensor with the batch's shape."""
        if validate_args:
            raise NotImplementedError("Tenfold's distributions have no `validate_args`")
        self._model, self.batch_shape, self.event_shape = model, model.shape, _tf.TensorShape([])
        self.dtype, self.name = _tf.as_dtype(dtype), name

    def batch_shape_tensor(self) -> Any:
        return _tf.shape(self._model)

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Any:
        """Draws, in the shape `sample_shape` followed by the batch's."""
        sizes = _tf.reshape(_tf.cast(sample_shape, _tf.int32), [-1])
        shape = _tf.concat([[_tf.reduce_prod(sizes)], self.batch_shape_tensor()], 0)
        draws = _tf.cast(self._sample_n(shape, seed), self.dtype)
        draws = _tf.reshape(draws, _tf.concat([sizes, shape[1:]], 0), name)
        known = _tf.get_static_value(sample_shape) if _tf.is_tensor(sample_shape) else sample_shape
        if known is not None and not any(map(_tf.is_tensor, _tf.nest.flatten(known))):
            draws.set_shape(_tf.TensorShape(known).concatenate(self.batch_shape))
        return draws

    def _sample_n(self, shape: Any, seed: int | None) -> Any:
        raise NotImplementedError

    def log_prob(self, value: Any) -> Any:
        raise NotImplementedError

    def prob(self, value: Any) -> Any:
        return _tf.exp(self.log_prob(value))

    def kl_divergence(self, other: Any) -> Any:
        return kl_divergence(self, other)


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> Any:
    """The divergence of one distribution from another of its kind."""
    if type(distribution_a) is not type(distribution_b):
        raise NotImplementedError("a divergence needs two distributions of one kind")
    return _tf.identity(distribution_a._divergence(distribution_b), name)


class Normal(Distribution):
    """The normal distribution."""

    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        self.loc, self.scale = _tf.convert_to_tensor(loc), _tf.convert_to_tensor(scale)
        super().__init__(_tf.ones_like(self.loc + self.scale), self.loc.dtype, validate_args, name)

    def _sample_n(self, shape: Any, seed: int | None) -> Any:
        return _tf.random.normal(shape, dtype=self.dtype, seed=seed) * self.scale + self.loc

    def log_prob(self, value: Any) -> Any:
        z = (value - self.loc) / self.scale
        return -0.5 * _tf.square(z) - (_HALF_LOG_TAU + _tf.math.log(self.scale))

    def cdf(self, value: Any) -> Any:
        return 0.5 * _tf.math.erfc((self.loc - value) / (self.scale * _math.sqrt(2)))

    def entropy(self) -> Any:
        return 0.5 + _HALF_LOG_TAU + _tf.math.log(self.stddev())

    def mean(self) -> Any:
        return self.loc * self._model

    mode = mean

    def stddev(self) -> Any:
        return self.scale * self._model

    def variance(self) -> Any:
        return _tf.square(self.stddev())

    def _divergence(self, other: Any) -> Any:
        ratio = _tf.square(self.scale / other.scale)
        distance = _tf.square((self.loc - other.loc) / other.scale)
        return 0.5 * (distance + ratio - 1 - _tf.math.log(ratio))


class Categorical(Distribution):
    """A choice among the classes on the last axis of `logits` or `probs`."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = _tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        if (logits is None) == (probs is None):
            raise ValueError("Exactly one of probs and logits must be given.")
        self.logits = _tf.math.log(probs) if logits is None else _tf.convert_to_tensor(logits)
        self.probs = _tf.nn.softmax(self.logits) if probs is None else _tf.convert_to_tensor(probs)
        super().__init__(self.logits[..., 0], dtype, validate_args, name)

    def _sample_n(self, shape: Any, seed: int | None) -> Any:
        rows = _tf.reshape(self.logits, [-1, _tf.shape(self.logits)[-1]])
        return _tf.transpose(_tf.random.categorical(rows, shape[0], seed=seed))

    def log_prob(self, value: Any) -> Any:
        classes = _tf.cast(value, _tf.int32) + _tf.zeros_like(self._model, _tf.int32)
        logits = self.logits + _tf.zeros_like(classes, self.logits.dtype)[..., None]
        return -_tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits)

    def entropy(self) -> Any:
        return -_tf.reduce_sum(_tf.nn.log_softmax(self.logits) * self.probs, -1)

    def mode(self) -> Any:
        return _tf.cast(_tf.argmax(self.logits, -1), self.dtype)

    def _divergence(self, other: Any) -> Any:
        gaps = _tf.nn.log_softmax(self.logits) - _tf.nn.log_softmax(other.logits)
        return _tf.reduce_sum(_tf.nn.softmax(self.logits) * gaps, -1)
