"""TensorFlow 1's initializers, which have a dtype of their own and use the graph's seed."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

import tenfold as tf

# The standard deviation of a unit normal distribution that is cut off at -2 and 2.
_TRUNCATED_DEVIATION = 0.87962566103423978


@dataclass(eq=False)
class Initializer:
    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Any:
        return self._make(shape, dtype or vars(self)["dtype"])

    def _make(self, shape: Any, dtype: Any) -> Any:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return asdict(self) | {"dtype": tf.as_dtype(vars(self)["dtype"]).name}


@dataclass(eq=False)
class zeros_initializer(Initializer):
    """Makes zeros."""

    dtype: Any = "float32"

    def _make(self, shape: Any, dtype: Any) -> Any:
        return tf.zeros(shape, dtype)


class ones_initializer(zeros_initializer):
    """Makes ones."""

    def _make(self, shape: Any, dtype: Any) -> Any:
        return tf.ones(shape, dtype)


@dataclass(eq=False)
class constant_initializer(Initializer):
    """Fills a shape with these values in order, and then with the last of them."""

    value: Any = 0
    dtype: Any = "float32"
    verify_shape: bool = False

    def _make(self, shape: Any, dtype: Any) -> Any:
        given, shape = np.shape(self.value), tuple(tf.TensorShape(shape).as_list())
        if self.verify_shape and given != shape:
            raise TypeError(f"Expected a value of shape {shape}, but got {given}")
        if not given or not (lacking := math.prod(shape) - math.prod(given)):
            return tf.constant(self.value, dtype, shape)
        if lacking < 0:
            raise ValueError(f"Too many elements provided: {math.prod(given)} for {shape}")
        values = np.ravel(self.value).tolist()
        return tf.constant(values + values[-1:] * lacking, dtype, shape)


@dataclass(eq=False)
class orthogonal_initializer(Initializer):
    """Makes a random matrix, of all axes by the last, with orthogonal rows or columns."""

    gain: Any = 1.0
    seed: int | None = None
    dtype: Any = "float32"

    def _make(self, shape: Any, dtype: Any) -> Any:
        if len(shape) < 2:
            raise ValueError(f"an orthogonal tensor needs two axes, but the shape is {shape}")
        rows, columns = math.prod(map(int, shape[:-1])), int(shape[-1])
        tall = max(rows, columns), min(rows, columns)
        q, r = tf.linalg.qr(tf.random.normal(tall, dtype=dtype, seed=self.seed))
        q *= tf.sign(tf.linalg.diag_part(r))
        return self.gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)


@dataclass(eq=False)
class random_normal_initializer(Initializer):
    """Samples a normal distribution."""

    mean: Any = 0.0
    stddev: Any = 1.0
    seed: int | None = None
    dtype: Any = "float32"

    def _make(self, shape: Any, dtype: Any) -> Any:
        return tf.random.normal(shape, self.mean, self.stddev, dtype, self.seed)


class truncated_normal_initializer(random_normal_initializer):
    """Samples a normal distribution, within two standard deviations."""

    def _make(self, shape: Any, dtype: Any) -> Any:
        return tf.random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


@dataclass(eq=False)
class random_uniform_initializer(Initializer):
    """Samples a uniform distribution."""

    minval: Any = 0.0
    maxval: Any = None
    seed: int | None = None
    dtype: Any = "float32"

    def _make(self, shape: Any, dtype: Any) -> Any:
        return tf.random.uniform(shape, self.minval, self.maxval, dtype, self.seed)


@dataclass(eq=False)
class variance_scaling_initializer(Initializer):
    """Samples with a variance of `scale` over the number of a weight's inputs or outputs."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None
    dtype: Any = "float32"

    def __post_init__(self) -> None:
        if self.mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be fan_in, fan_out or fan_avg, not {self.mode!r}")
        if self.distribution not in ("normal", "truncated_normal", "untruncated_normal", "uniform"):
            raise ValueError(f"there is no distribution {self.distribution!r}")

    def _make(self, shape: Any, dtype: Any) -> Any:
        sizes = [int(size) for size in shape] or [1]
        *window, inputs, outputs = sizes * 2 if len(sizes) == 1 else sizes
        fan = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        variance = self.scale / max(1.0, fan * math.prod(window))
        if self.distribution == "uniform":
            limit = math.sqrt(3 * variance)
            return tf.random.uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return tf.random.normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        deviation = math.sqrt(variance) / _TRUNCATED_DEVIATION
        return tf.random.truncated_normal(shape, 0.0, deviation, dtype, self.seed)


class glorot_uniform_initializer(variance_scaling_initializer):
    """Glorot and Bengio's uniform distribution."""

    def __init__(self, seed: int | None = None, dtype: Any = "float32") -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class glorot_normal_initializer(variance_scaling_initializer):
    """Glorot and Bengio's normal distribution."""

    def __init__(self, seed: int | None = None, dtype: Any = "float32") -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


@dataclass(eq=False)
class uniform_unit_scaling_initializer(Initializer):
    """Samples uniformly, so that a product with the weight keeps its input's variance."""

    factor: float = 1.0
    seed: int | None = None
    dtype: Any = "float32"

    def _make(self, shape: Any, dtype: Any) -> Any:
        limit = self.factor * math.sqrt(3 / max(math.prod(map(int, shape[:-1])), 1))
        return tf.random.uniform(shape, -limit, limit, dtype, self.seed)
