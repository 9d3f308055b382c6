"""`tf.Module`."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tenfold.api.scopes import name_scope
from tenfold.frontend.tracking import BOOKKEEPING, AutoTrackable
from tenfold.frontend.variable import Variable

Path = tuple[Any, ...]


def _leaves(value: Any, path: Path, holders: tuple[int, ...] = ()) -> Iterator[tuple[Path, Any]]:
    items: Iterable[tuple[Any, Any]]
    if isinstance(value, Module) or not isinstance(value, Mapping | list | tuple):
        yield path, value
    elif id(value) not in holders:
        if isinstance(value, Mapping):
            items = [(key, value[key]) for key in _in_order(value)]
        else:
            items = zip(getattr(value, "_fields", range(len(value))), value, strict=True)
        for key, item in items:
            yield from _leaves(item, (*path, key), (*holders, id(value)))


def _is_variable(value: Any) -> bool:
    return isinstance(value, Variable)


def _in_order(keys: Iterable[Any]) -> list[Any]:
    try:
        return sorted(keys)
    except TypeError:
        return list(keys)


def snake_case(name: str) -> str:
    return re.sub(r"((?<=[a-z0-9])[A-Z]|(?!^)[A-Z](?=[a-z]))", r"_\1", name).lower()


class Module(AutoTrackable):
    """A named holder of variables, functions and other modules, which are its attributes."""

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = snake_case(type(self).__name__)
        elif not re.fullmatch(r"[a-zA-Z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not a valid module name: it must be a Python identifier")
        self._name = name
        with name_scope(name) as scope:
            self._scope_name = scope

    @property
    def name(self) -> str:
        """The name that it was given, or else its class's in snake case."""
        return self._name

    @property
    def name_scope(self) -> Any:
        """The scope in which the module was made, followed by its name."""
        return name_scope(self._scope_name)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Its own variables in the order of their attributes' names, then its submodules'."""
        return tuple(self._flatten(predicate=_is_variable))

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """The trainable ones of `variables`."""
        return tuple(each for each in self._flatten(predicate=_is_variable) if each.trainable)

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        """The others of `variables`."""
        return tuple(each for each in self._flatten(predicate=_is_variable) if not each.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """The modules that it holds, and those that they hold."""
        return tuple(self._flatten(predicate=lambda item: isinstance(item, Module)))

    def _flatten(
        self,
        recursive: bool = True,
        predicate: Callable[[Any], bool] | None = None,
        attribute_traversal_key: Callable[[str], Any] | None = None,
        with_path: bool = False,
        expand_composites: bool = False,
    ) -> Iterator[Any]:
        """The leaves of its attributes: each once or, `with_path`, once for each way to it."""
        seen = {id(self)}

        def visit(module: Module, start: Path, holders: tuple[int, ...]) -> Iterator[Any]:
            inner = []
            names = [name for name in vars(module) if not name.startswith(BOOKKEEPING)]
            for name in sorted(names, key=attribute_traversal_key):
                for path, leaf in _leaves(vars(module)[name], (*start, name)):
                    if not with_path and id(leaf) in seen:
                        continue
                    seen.add(id(leaf))
                    if predicate is None or predicate(leaf):
                        yield (path, leaf) if with_path else leaf
                    if recursive and isinstance(leaf, Module) and id(leaf) not in holders:
                        inner.append((leaf, path))
            for leaf, path in inner:
                yield from visit(leaf, path, (*holders, id(leaf)))

        return visit(self, (), (id(self),))

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates a method so that it runs in the module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, /, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped
