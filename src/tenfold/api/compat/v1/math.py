"""`tf.compat.v1.math`."""

from tenfold.api.compat.v1 import aliases as _aliases

__getattr__, __dir__ = _aliases.namespace(globals(), _aliases.MATH | _aliases.SHARED_BY_NN, "math")
