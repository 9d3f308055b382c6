"""A custom device that runs each op on several devices at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tenfold.base import errors
from tenfold.base.device_names import parse_device
from tenfold.core.dispatch import Kernel
from tenfold.core.resources import Resources
from tenfold.core.tensor import EagerTensor, place_literals, to_tensor
from tenfold.runtime import eager
from tenfold.runtime.contexts.context import Context, current_context
from tenfold.runtime.contexts.custom import CustomDevice, OpCall
from tenfold.runtime.contexts.lanes import Lanes
from tenfold.runtime.contexts.routing import (
    EAGER_CONST,
    FunctionKernel,
    copy_to_device,
    placed_literal,
)
from tenfold.runtime.driver import Runner

Tensors = Sequence[EagerTensor]


class _Literal(tuple[EagerTensor, ...]):
    """Components that came from one Python value, which can therefore be read back."""


class _Component:
    """One underlying device has its own named resources and random streams."""

    def __init__(self) -> None:
        self.resources = Resources()
        self._kernels: WeakKeyDictionary[Any, Kernel] = WeakKeyDictionary()

    def _kernel(self, call: OpCall) -> Kernel:
        if isinstance(call.kernel, FunctionKernel):
            if (shared := call.kernel.runner) not in self._kernels:
                own = Runner(shared.function, self.resources, shared.captures, identity=object())
                self._kernels[shared] = FunctionKernel(own)
            return self._kernels[shared]
        if "context" not in call.op.keywords:
            return call.kernel
        if eager.is_fresh(call.op, call.attrs):
            return eager.one_node(call.op, call.attrs, self.resources)
        if call.kernel not in self._kernels:
            self._kernels[call.kernel] = eager.one_node(call.op, call.attrs, self.resources)
        return self._kernels[call.kernel]

    def run(self, call: OpCall, inputs: Tensors) -> Tensors:
        return call._replace(kernel=self._kernel(call)).run(inputs, at_once=True)


class ParallelDevice(CustomDevice):
    """Its tensors have a component on each of `components`, and each op runs on them all."""

    def __init__(self, components: Sequence[str], context: Context | None = None) -> None:
        if not components:
            raise errors.InvalidArgumentError.of("A parallel device needs at least one component")
        find = (context or current_context()).find_device
        self.components = tuple(find(parse_device(name)).to_string() for name in components)
        self._components = [_Component() for _ in components]
        self._lanes = Lanes(self.components)
        place_literals(placed_literal)

    @property
    def device_ids(self) -> EagerTensor:
        """Each component's own number."""
        return self.pack(range(len(self.components)))

    def pack(self, tensors: Any) -> EagerTensor:
        """One tensor for each component, as a tensor of this device."""
        with self.registered().working():
            parts = list(map(to_tensor, tensors))
        if len(parts) != len(self.components):
            raise errors.InvalidArgumentError.of(
                f"{self.name} packs {len(self.components)} tensors, not {len(parts)}"
            )
        if any(map(self.holds, parts)):
            raise errors.InvalidArgumentError.of("A parallel tensor cannot be packed again")
        return self._joined(parts)

    def unpack(self, tensor: Any) -> list[EagerTensor]:
        """The components of a tensor of this device, or of a variable's value."""
        with self:
            return list(self.unwrap(to_tensor(tensor)))

    def _joined(self, parts: Tensors) -> EagerTensor:
        if len(types := {part.dtype for part in parts}) > 1:
            raise errors.InternalError.of(f"The components must have one dtype, not {types}")
        return self.wrap(tuple(parts), parts[0].dtype)

    def literal(self, tensor: EagerTensor) -> EagerTensor:
        return self.wrap(_Literal([tensor] * len(self.components)), tensor.dtype)

    def execute(self, call: OpCall) -> Tensors:
        if not call.device:
            raise errors.InternalError.of(
                f"{call.type} has an input on {self.name}, but is not placed there. Run it in the "
                "device's scope, or unpack its inputs."
            )
        if call.type == "TPUReplicatedInput":
            return [self.pack(call.inputs)]
        if call.type == "TPUReplicatedOutput":
            if (count := call.attrs["num_replicas"]) != len(self.components):
                raise errors.InvalidArgumentError.of(
                    f"{self.name} unpacks {len(self.components)} tensors, not {count}"
                )
            return self.unwrap(call.inputs[0])
        if call.type == EAGER_CONST.name and not self.holds(constant := call.inputs[0]):
            return [self._joined([copy_to_device(constant, name) for name in self.components])]
        for number, tensor in enumerate(call.inputs):
            if not self.holds(tensor):
                raise errors.InvalidArgumentError.of(
                    f"Input {number} of {call.type} is a non-parallel tensor. Pack it for "
                    f"{self.name} first."
                )
        spread = list(map(self.unwrap, call.inputs))
        works = [
            partial(each.run, call, [parts[place] for parts in spread])
            for place, each in enumerate(self._components)
        ]
        return [self._joined(parts) for parts in zip(*self._lanes.run(works), strict=True)]

    def copy_to(self, tensor: EagerTensor) -> EagerTensor:
        raise errors.UnimplementedError.of(f"A tensor cannot be copied to {self.name}: pack it")

    def copy_from(self, tensor: EagerTensor, device: str) -> EagerTensor:
        if len(parts := self.unwrap(tensor)) > 1 and not isinstance(parts, _Literal):
            raise errors.UnimplementedError.of(
                f"A tensor of {self.name} has several components: unpack it"
            )
        return parts[0]

    def shape(self, payload: Tensors) -> Sequence[int | None]:
        shapes = [part.shape.as_list() for part in payload]
        if len(set(map(len, shapes))) > 1:
            raise errors.UnimplementedError.of(f"Components of shapes {shapes} have no one rank")
        return [a if all(a == b for b in rest) else None for a, *rest in zip(*shapes, strict=True)]

    def summarize(self, payload: Tensors) -> str:
        texts = [
            f'"{name.partition("device:")[2]}": '
            + (str(np.asarray(part)) if part.dtype.is_numpy_compatible else f"<{part.dtype.name}>")
            for name, part in zip(self.components, payload, strict=True)
        ]
        return f"{{{', '.join(texts)}}}"
