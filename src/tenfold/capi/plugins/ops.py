"""An op that a native plugin defines: a host op that runs one of the kernels registered for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tenfold.base import errors
from tenfold.base.shapes import TensorShape
from tenfold.capi.handles import borrowed
from tenfold.capi.native import Pointer
from tenfold.capi.plugins import op_specs
from tenfold.capi.plugins.kernels import HOST, PLATFORMS, Instance
from tenfold.capi.status import call
from tenfold.core.plugin_ops import PluginOp
from tenfold.core.registry import Attrs, Op
from tenfold.runtime.kernels import plugged_kernel


@dataclass
class ShapeContext:
    """What a shape function reads and writes."""

    op: Op
    attrs: Attrs
    inputs: list[TensorShape]
    outputs: list[TensorShape]


class NativeOp(PluginOp):
    @cached_property
    def keywords(self) -> tuple[str, ...]:
        return ("context",)

    @cached_property
    def function_attrs(self) -> list[str]:
        return []  # a kernel is only told a function's name

    def complete(self, given: Attrs) -> dict[str, Any]:
        attrs = super().complete(given)
        for declared in self.declared.attr:
            op_specs.check_value(declared, attrs[declared.name])
        return attrs

    def _bind(self, attrs: Attrs) -> Callable[..., Sequence[Any]]:
        context = attrs["context"]

        def run(*inputs: Any) -> list[Any]:
            instance = context.own(lambda: self._instance(attrs, context.name))
            return [instance.site.value(output) for output in instance.run(inputs)]

        return run

    def _instance(self, attrs: Attrs, name: str) -> Instance:
        """With no kernel for the CPU, the operands go to a plugin's device and the results back."""
        if any(arg.is_ref for arg in self.inputs + self.outputs):
            raise errors.UnimplementedError.of("a native kernel cannot take or give a reference")
        for site in [HOST, *(sites[0] for sites in PLATFORMS.values() if sites)]:
            if (kernel := plugged_kernel(self.name, attrs, site.type)) is not None:
                return Instance(kernel, site, self, attrs, name)
        types = {k: getattr(attrs[k], "name", attrs[k]) for k in self.attrs}
        raise errors.NotFoundError.of(f"no kernel is registered for the attributes {types}")


@dataclass
class OpBuilder:
    definition: Any
    attrs: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    infer: Pointer = None

    def register(self) -> NativeOp:
        definition = self.definition
        op_specs.fill(definition, self.attrs, self.inputs, self.outputs)
        attrs = {attr.name: op_specs.as_attr(attr) for attr in definition.attr}
        if len(attrs) < len(definition.attr):
            raise ValueError(f"{definition.name} has two attributes of one name")
        signature, stateful = op_specs.signature(definition), definition.is_stateful
        op = NativeOp(definition.name, signature, list, attrs, host=True, stateful=stateful)
        op.declared = definition
        op.register(_shape_rule(op, self.infer) if self.infer else None)
        return op


def _shape_rule(op: Op, infer: Pointer) -> Callable[..., list[TensorShape]]:
    def rule(*inputs: Any, **attrs: Any) -> list[TensorShape]:
        shapes = [x.shape for item in inputs for x in (item if type(item) is list else [item])]
        context = ShapeContext(op, attrs, shapes, [TensorShape(None)] * len(op.output_types(attrs)))
        try:
            with borrowed(context) as handle:
                call(infer, handle)
        except errors.OpError as problem:
            raise ValueError(problem.message) from None
        return context.outputs

    return rule
