"""Work on whole vectors, for native loops."""

from collections.abc import Callable
from typing import Any


def swap(first: Any, second: Any) -> None:
    for i in range(len(first)):
        first[i], second[i] = second[i], first[i]


def larger(a: Any, b: Any) -> Any:
    """NaN wins."""
    return a if (a > b) | (a != a) else b


def smaller(a: Any, b: Any) -> Any:
    return a if (a < b) | (a != a) else b


def fold(target: Any, source: Any, combine: Callable[[Any, Any], Any]) -> None:
    for i in range(min(len(target), len(source))):  # a bound that needs no checks allows vectors
        target[i] = combine(target[i], source[i])
