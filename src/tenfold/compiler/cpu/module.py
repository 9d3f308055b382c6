"""One LLVM module of kernels, each written by its template. Nests that are alike share one."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from tenfold.compiler.cpu import (
    blocked,
    groups,
    loops,
    product,
    winograd,
    winograd_gradient,
    winograd_streamed,
)
from tenfold.compiler.cpu.kernel import (
    SIGNATURE,
    Kernel,
)
from tenfold.compiler.cpu.pool import flush_subnormals
from tenfold.compiler.cpu.target import Target
from tenfold.compiler.groups import Group
from tenfold.compiler.llvm.builder import Builder, Reg
from tenfold.compiler.nests import Contraction, Nest

NEEDING_FINITE = {
    winograd.winograd: winograd.generate,
    winograd_gradient.winograd_gradient: winograd_gradient.generate,
    winograd_streamed.winograd_streamed: winograd_streamed.generate,
}
TEMPLATES = {
    blocked.blocked_product: blocked.generate,
    product.tiled_product: product.generate,
    **NEEDING_FINITE,
}


class Module:
    """With `timed`, entry points add each kernel's processor ticks to the frame's clocks."""

    def __init__(self, target: Target, timed: bool = False) -> None:
        self.target, self.timed = target, timed
        self.functions: dict[str, str] = {}  # kernels' names, by their text
        self._generated: dict[Hashable, tuple[Kernel, Reg]] = {}
        self.lines: list[str] = [flush_subnormals(target)]
        self.declarations: set[str] = set()

    def text(self) -> str:
        bits = 8 * self.target.vector_bytes
        kernels = [
            f"define internal void @{name}{SIGNATURE} #0 {{\n{body}\n}}"
            for body, name in self.functions.items()
        ]
        widths = f'"min-legal-vector-width"="{bits}" "prefer-vector-width"="{bits}"'
        attributes = f"attributes #0 = {{ nounwind {widths} }}"
        return "\n".join([*sorted(self.declarations), *self.lines, *kernels, attributes])

    def kernel(self, step: Nest | Group) -> tuple[Kernel, Reg]:
        signature = step.signature()
        if signature not in self._generated:
            self._generated[signature] = self._generate(step)
        return self._generated[signature]

    def _generate(self, step: Nest | Group) -> tuple[Kernel, Reg]:
        kernel = Kernel(self.target, step.starts)
        if isinstance(step, Group):
            groups.generate(kernel, step)
        elif isinstance(step, Contraction):
            TEMPLATES[step.anchor.primitive](kernel, step)
        else:
            loops.generate(kernel, step)
        return kernel, self.function(kernel.b)

    def function(self, b: Builder) -> Reg:
        """Ends a kernel's text, and gives its address."""
        b.line("ret void")
        self.declarations |= b.declarations
        return Reg("@" + self.functions.setdefault(b.body(), f"kernel{len(self.functions)}"), "ptr")

    def table(self, words: Sequence[int]) -> Reg:
        name = f"@table{len(self.lines)}"
        listed = ", ".join(f"i64 {word}" for word in words)
        self.lines.append(f"{name} = private constant [{len(words)} x i64] [{listed}]")
        return Reg(name, "ptr")
