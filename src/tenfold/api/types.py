"""`tf.types`: classes for annotations and `isinstance`."""

from types import SimpleNamespace

import numpy as np

from tenfold.core.tensor import Tensor
from tenfold.frontend.concrete import ConcreteFunction, PolymorphicFunction
from tenfold.frontend.function import TraceType
from tenfold.frontend.routes import GraphCallable

experimental = SimpleNamespace(
    Callable=GraphCallable,
    ConcreteFunction=ConcreteFunction,
    GenericFunction=PolymorphicFunction,
    PolymorphicFunction=PolymorphicFunction,
    TraceType=TraceType,
    TensorLike=Tensor
    | int
    | float
    | bool
    | str
    | bytes
    | complex
    | tuple
    | list
    | np.ndarray
    | np.generic,
)
