"""`tf.__internal__`, as far as Keras uses it."""

from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any

from tenfold.api.namespace import lazy
from tenfold.core.defaults import defaults
from tenfold.core.inference import static_value
from tenfold.core.tensor import EagerTensor as EagerTensor
from tenfold.core.tensor import TensorLike
from tenfold.frontend.control_flow import cond
from tenfold.frontend.specs import composite_spec
from tenfold.frontend.tracing import FuncGraph as FuncGraph
from tenfold.frontend.tracking import AutoTrackable, Trackable


class _CompositeType(type):
    def __instancecheck__(cls, value: Any) -> bool:
        if cls is CompositeTensor:
            return composite_spec(value) is not None
        return super().__instancecheck__(value)


class CompositeTensor(metaclass=_CompositeType):
    """For `isinstance`: any value that is made of dense tensors."""


def _smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: Any = None) -> Any:
    """`tf.cond`, but only one branch is traced if the condition is known."""
    known = static_value(pred) if isinstance(pred, TensorLike) else pred
    return cond(pred if known is None else bool(known), true_fn, false_fn, name)


def _untracked(method: Callable[..., Any]) -> Callable[..., Any]:
    """What the method assigns to its object's attributes is not saved with that object."""

    @wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = getattr(self, "_self_setattr_tracking", True)
        self._self_setattr_tracking = False
        try:
            return method(self, *args, **kwargs)
        finally:
            self._self_setattr_tracking = before

    return call


__getattr__, _ = lazy(globals(), {"api.distribute.internal": "distribute:"})
eager_context = SimpleNamespace(eager_mode=lambda: defaults.using("graph", None))
smart_cond = SimpleNamespace(smart_cond=_smart_cond)
tf2 = SimpleNamespace(enabled=lambda: type(defaults).graph is None)
tracking = SimpleNamespace(
    AutoTrackable=AutoTrackable, Trackable=Trackable, no_automatic_dependency_tracking=_untracked
)
types = SimpleNamespace(Tensor=TensorLike)
