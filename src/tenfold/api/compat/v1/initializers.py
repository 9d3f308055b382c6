"""`tf.compat.v1.initializers`."""

from typing import Any

from tenfold.api.compat.v1 import aliases as _aliases
from tenfold.api.compat.v1.initial_values import variance_scaling_initializer as _scaling

_KINDS = """
    constant glorot_normal glorot_uniform global_variables local_variables ones orthogonal
    random_normal random_uniform truncated_normal uniform_unit_scaling variables
    variance_scaling zeros
"""
_TABLE = {kind: f"compat.v1.{kind}_initializer" for kind in _KINDS.split()}
_TABLE["tables_initializer"] = "compat.v1.tables_initializer"

__getattr__, __dir__ = _aliases.namespace(globals(), _TABLE)


def _by_fan_in(scale: float, distribution: str) -> Any:
    def initializer(seed: int | None = None) -> Any:
        """Samples whose variance falls with the number of a weight's inputs."""
        return _scaling(scale, "fan_in", distribution, seed)

    return initializer


he_normal, he_uniform = _by_fan_in(2.0, "truncated_normal"), _by_fan_in(2.0, "uniform")
lecun_normal, lecun_uniform = _by_fan_in(1.0, "truncated_normal"), _by_fan_in(1.0, "uniform")
