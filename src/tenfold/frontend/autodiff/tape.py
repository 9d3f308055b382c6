"""`tf.GradientTape`."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from tenfold.core import tape as tapes
from tenfold.core.backprop import backpropagate
from tenfold.core.calling import ops
from tenfold.core.gradients import IndexedSlices
from tenfold.core.tensor import Tensor, to_tensor
from tenfold.frontend import nest
from tenfold.frontend.autodiff import jacobians
from tenfold.frontend.specs import composite_spec


class UnconnectedGradients(enum.Enum):
    """What the gradient is for a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


def wants_zeros(unconnected_gradients: Any) -> bool:
    try:
        return UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    except ValueError:
        raise ValueError(
            f"Unknown value for unconnected_gradients: {unconnected_gradients!r}"
        ) from None


def is_variable(value: Any) -> bool:
    return not isinstance(value, Tensor) and hasattr(value, "handle")


def differentiable_part(value: Any) -> Any:
    """A variable as it is, and of a sparse or ragged tensor its values."""
    if isinstance(value, Tensor) or is_variable(value):
        return value
    if hasattr(value, "flat_values"):
        return value.flat_values
    if not isinstance(value, IndexedSlices) and composite_spec(value) is not None:
        return value.values
    return value


def _in_place_of(value: Any, gradient: Any) -> Any:
    """The inverse of `differentiable_part`."""
    if gradient is None or differentiable_part(value) is value:
        return gradient
    rebuild = getattr(value, "with_flat_values", None) or value.with_values
    return rebuild(to_tensor(gradient))


def source_tensor(value: Any) -> Any:
    """The tensor by which gradients know a source: for a variable, its handle."""
    if isinstance(value := differentiable_part(value), Tensor):
        return value
    if is_variable(value):
        return value.handle
    raise TypeError(f"A gradient is taken with respect to tensors and variables, not {value!r:.80}")


def seeds_for(targets: Sequence[Any], given: Sequence[Any] | None) -> list[Any]:
    if given is None:
        return [None] * len(targets)
    if len(given) != len(targets):
        raise ValueError(f"{len(targets)} targets need as many gradients, not {len(given)}")
    return [
        seed if seed is None or isinstance(seed, IndexedSlices) else to_tensor(seed, hint=x.dtype)
        for x, seed in zip(targets, map(differentiable_part, given), strict=True)
    ]


class GradientTape:
    """Records the ops that run in its context, to differentiate them afterwards."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent = persistent
        self._watch_accessed_variables = watch_accessed_variables
        self._tape: tapes.Tape | None = None
        self._recording = False
        self._watched_variables: tuple[Any, ...] = ()

    def __enter__(self) -> Self:
        self._push_tape()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._recording:
            self._pop_tape()

    def _push_tape(self) -> None:
        if self._recording:
            raise ValueError(
                "Tape is still recording: it cannot be entered again until it is left."
            )
        if self._tape is None:
            self._tape = tapes.new_tape(self._watch_accessed_variables)
        tapes.start(self._tape)
        self._recording = True

    def _pop_tape(self) -> None:
        if not self._recording or self._tape is None:
            raise ValueError("Tape is not recording.")
        tapes.stop(self._tape)
        self._recording = False

    def watch(self, tensor: Any) -> None:
        """Makes the tape follow a tensor or a variable, or a nest of them."""
        if self._tape is None:
            self._tape = tapes.new_tape(self._watch_accessed_variables)
        for item in map(differentiable_part, nest.flatten(tensor)):
            if isinstance(item, Tensor):
                self._tape.watch(item)
            elif is_variable(item):
                self._tape.watch_variable(item)
            else:
                raise ValueError(
                    f"Passed in object {item!r:.80} of type {type(item).__name__!r}, "
                    "expected tf.Tensor or tf.Variable."
                )

    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Within this, the tape records nothing."""
        if self._tape is None:
            raise RuntimeError("Trying to stop recording a tape which is not recording.")
        self._pop_tape()
        try:
            yield
        finally:
            self._push_tape()

    def reset(self) -> None:
        """Forgets everything recorded and watched so far."""
        self._pop_tape()
        self._tape = None
        self._push_tape()

    def watched_variables(self) -> tuple[Any, ...]:
        """The variables that the tape follows, in the order of their creation."""
        if self._tape is not None:
            variables = self._tape.variables.values()
            self._watched_variables = tuple(sorted(variables, key=_age))
        return self._watched_variables

    def _begin(self, target: Any) -> tuple[tapes.Tape, list[Any]]:
        """The tape and the flat targets. A tape that is not persistent is then used up."""
        if (tape := self._tape) is None:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of gradients "
                "(or jacobians)"
            )
        targets = nest.flatten(target)
        if any(item is None for item in targets):
            raise TypeError("Argument `target` should be a list or nested structure of Tensors")
        for n, item in enumerate(map(differentiable_part, targets)):
            if is_variable(item):
                with self._ensure_recording():
                    item = to_tensor(item)
            targets[n] = tape.local(to_tensor(item))
        if not self._persistent:
            self.__exit__()
            self._watched_variables, self._tape = self.watched_variables(), None
        return tape, targets

    @contextmanager
    def _ensure_recording(self) -> Iterator[None]:
        if self._recording:
            yield
        else:
            with self:
                yield

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
    ) -> Any:
        """The gradient of the sum of `target` for each of `sources`, nested like them."""
        zeros = wants_zeros(unconnected_gradients)
        if sources is None:
            raise TypeError("Argument `sources` should be a list or nested structure of Tensors")
        tape, targets = self._begin(target)
        try:
            given = None if output_gradients is None else nest.flatten(output_gradients)
            seeds = seeds_for(targets, given)
            keys = [tape.local(source_tensor(source)) for source in nest.flatten(sources)]
            calls = tape.calls(targets, keys)
        finally:
            if not self._persistent:
                tape.clear()
        found = iter(backpropagate(calls, targets, seeds, keys))

        def result(source: Any) -> Any:
            if (gradient := next(found)) is None and zeros:
                gradient = ops.ZerosLike(differentiable_part(source))
            return _in_place_of(source, gradient)

        return nest.map_leaves(result, sources)

    def _pullback(self, target: Any, sources: Sequence[Any]) -> tuple[Any, Callable[[Any], Any]]:
        tape, (target,) = self._begin(target)
        keys = [tape.local(source_tensor(source)) for source in sources]
        calls = tape.calls([target], keys)
        return target, lambda seed: backpropagate(list(calls), [target], [seed], keys)

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The derivative of each element of `target` by each element of each source."""
        zeros, flat = wants_zeros(unconnected_gradients), nest.flatten(sources)
        target, pullback = self._pullback(target, flat)

        def filled(seed: Any) -> list[Any]:
            pairs = zip(pullback(seed), flat, strict=True)
            return [ops.ZerosLike(x) if g is None and zeros else g for g, x in pairs]

        return nest.with_leaves(sources, jacobians.jacobian(filled, target, flat))

    def batch_jacobian(
        self,
        target: Any,
        source: Any,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The Jacobian of each row of `target` with respect to the same row of `source`."""
        wants_zeros(unconnected_gradients)
        rows = [x.shape.with_rank_at_least(2)[:1] for x in (target, source)]
        if not rows[0].is_compatible_with(rows[1]):
            raise ValueError(
                f"Need first dimension of target shape ({target.shape}) and "
                f"source shape ({source.shape}) to match."
            )
        target, pullback = self._pullback(target, [source])

        # TensorFlow gives zeros for an unconnected source here, whatever was asked for.
        def filled(seed: Any) -> list[Any]:
            return [ops.ZerosLike(source) if g is None else g for g in pullback(seed)]

        return jacobians.batch_jacobian(filled, target, source)


def _age(variable: Any) -> int:
    return getattr(getattr(variable.handle, "_value", None), "serial", 0)
