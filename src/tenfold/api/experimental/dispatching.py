"""The `tf.experimental.dispatch_for_*` decorators, which teach `tf.*` functions a user's types."""

import inspect
import types
import typing
from collections.abc import Callable
from functools import partial
from typing import Any

from tenfold.api._wrappers import USERS_OVERLOADS, F, Function
from tenfold.api.experimental.extension_types import ExtensionType


def _fits(value: Any, kind: Any) -> bool:
    origin, items = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, item) for item in items)
    if origin is list:
        return isinstance(value, list | tuple) and all(_fits(x, items[0]) for x in value)
    return isinstance(value, kind)


def _notice(kind: Any) -> None:
    """Has the `tf.*` functions hand on the extension types in this annotation."""
    inner = list(typing.get_args(kind))
    if not inner and issubclass(kind, ExtensionType):
        kind._hand_on()
        inner = kind.__subclasses__()
    for each in inner:
        _notice(each)


def dispatch_for_api(api: Function, *signatures: dict[str, Any]) -> Callable[[F], F]:
    """Calls the decorated function in place of `api`, for arguments of its annotated types."""
    if not hasattr(api, "_takes_overloads"):
        raise ValueError(f"{api} does not support dispatch")
    parameters = inspect.signature(api)

    def register(handler: F) -> F:
        hints = typing.get_type_hints(handler)
        choices = signatures or [{key: hints[key] for key in hints if key != "return"}]
        if not all(choices):
            raise ValueError("dispatch_for_api needs a signature, or a handler with annotations")
        takes_name = "name" in inspect.signature(handler).parameters

        def find(function: Function, kind: str, args: Any, kwargs: Any) -> Any:
            if function is not api:
                return None
            call = parameters.bind(*args, **kwargs)
            given = call.arguments
            if not any(all(_fits(given.get(k), x[k]) for k in x) for x in choices):
                return None
            if not takes_name:
                given.pop("name", None)
            return partial(handler, *call.args, **call.kwargs)

        for choice in choices:
            for kind in choice.values():
                _notice(kind)
        USERS_OVERLOADS.append((handler, find))
        return handler

    return register


def _for_elementwise(*kinds: Any) -> Callable[[F], F]:
    def register(handler: F) -> F:
        def find(function: Function, kind: str, args: Any, kwargs: Any) -> Any:
            if kind != "elementwise":
                return None
            call = inspect.signature(function).bind(*args, **kwargs)
            operands = call.args[: len(kinds)]
            if len(operands) < len(kinds) or not all(map(_fits, operands, kinds)):
                return None
            rest = call.args[len(kinds) :]
            is_binary = list(call.arguments)[1:2] == ["y"]
            if is_binary != (len(kinds) == 2):
                return None
            return partial(handler, lambda *xs: function(*xs, *rest, **call.kwargs), *operands)

        for kind in kinds:
            _notice(kind)
        USERS_OVERLOADS.append((handler, find))
        return handler

    return register


def dispatch_for_unary_elementwise_apis(x_type: Any) -> Callable[[F], F]:
    """The decorated function gets `(api_func, x)` for each function such as `tf.abs`."""
    return _for_elementwise(x_type)


def dispatch_for_binary_elementwise_apis(x_type: Any, y_type: Any) -> Callable[[F], F]:
    """The decorated function gets `(api_func, x, y)` for each function such as `tf.add`."""
    return _for_elementwise(x_type, y_type)


def unregister_dispatch_for(dispatch_target: Function) -> None:
    """Undoes the decorators of this function."""
    kept = [entry for entry in USERS_OVERLOADS if entry[0] is not dispatch_target]
    if len(kept) == len(USERS_OVERLOADS):
        raise ValueError(f"{dispatch_target} was not registered with a dispatch decorator")
    USERS_OVERLOADS[:] = kept
