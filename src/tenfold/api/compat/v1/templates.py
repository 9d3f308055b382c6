"""Functions that make their variables on the first call, and share them with later ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tenfold.api.compat.v1.variables import variable_scope


class Scoped:
    """An object that makes its variables in its first call, in a scope that it then keeps."""

    _scope: Any = None

    def _own_scope(self, name: Any, default_name: str, **options: Any) -> Any:
        if self._scope is None:
            with variable_scope(name, default_name, auxiliary_name_scope=False, **options) as own:
                self._scope = own
        return self._scope

    def _entered(self, name: Any, default_name: str, reuse: Any) -> Any:
        scope = self._own_scope(name, default_name, reuse=reuse)
        return variable_scope(scope, custom_getter=self._get)

    def _get(self, getter: Any, name: str, **options: Any) -> Any:
        if name not in (made := vars(self).setdefault("_variables", {})):
            made[name] = getter(name, **options)
        return made[name]

    @property
    def variables(self) -> list[Any]:
        return list(vars(self).get("_variables", {}).values())

    @property
    def trainable_variables(self) -> list[Any]:
        return [variable for variable in self.variables if variable.trainable]

    weights, trainable_weights = variables, trainable_variables


class Template(Scoped):
    """What `make_template` returns."""

    def __init__(self, name: str, func: Any, unique_name: str | None, custom_getter: Any) -> None:
        self.name, self.func = name, func
        self._unique_name, self._custom_getter = unique_name, custom_getter
        self._is_built = False

    def _open(self) -> Any:
        return self._own_scope(self._unique_name, self.name, custom_getter=self._custom_getter)

    def _get(self, getter: Any, name: str, **options: Any) -> Any:
        if not self._is_built:  # asking twice for a new variable is for the scope to judge
            vars(self).get("_variables", {}).pop(name, None)
        return super()._get(getter, name, **options)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with variable_scope(self._open(), reuse=self._is_built, custom_getter=self._get):
            result = self.func(*args, **kwargs)
        self._is_built = True
        return result

    @property
    def variable_scope(self) -> Any:
        return self._scope

    @property
    def variable_scope_name(self) -> str | None:
        return self._scope and f"{self._scope.name}/"

    global_variables = Scoped.variables


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    """`func_`, in a scope of its own in which every call finds the first call's variables."""
    if name_ is None:
        raise ValueError("name cannot be None.")
    func = partial(func_, **kwargs) if kwargs else func_
    template = Template(name_, func, unique_name_, custom_getter_)
    if create_scope_now_:
        template._open()
    return template
