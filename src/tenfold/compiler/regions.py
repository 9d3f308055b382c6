"""Compiles a program: into regions of machine code, with NumPy for the nodes that have none.

Weights are data, never code. Whatever depends only on them goes into a *prepare* program, which
NumPy runs again when they change.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tenfold.compiler.backend import Backend, Body
from tenfold.compiler.elements import MOVEMENTS
from tenfold.compiler.fingerprint import is_data
from tenfold.compiler.llvm.arithmetic import DTYPES, can_emit
from tenfold.compiler.passes.contractions import ABSORB_SUMS
from tenfold.compiler.passes.convolutions import FOLD_SCALES, SLICES_UPSTREAM, STRIDES_AS_SLICES
from tenfold.compiler.passes.loops import LOOP_BOUNDS
from tenfold.compiler.passes.rewriting import Frozen, run_passes
from tenfold.compiler.passes.sequences import HOIST_PRODUCTS, SINK_PRODUCTS
from tenfold.compiler.passes.simplify import EMPTY, SIMPLIFY
from tenfold.prims import control
from tenfold.prims.indexing import scattered
from tenfold.prims.ir import Kind, Value, building
from tenfold.prims.movement import VIEWS, broadcasted, counted, viewed
from tenfold.prims.program import (
    NO_UPDATES,
    Program,
    Updates,
    programs_of,
    rebuild,
    substitute,
    walk,
)
from tenfold.prims.reduction import scanned

_SMALL = 1024  # elements that are quicker to copy than to pass around a region

PASSES = [
    EMPTY,
    SIMPLIFY,
    LOOP_BOUNDS,
    HOIST_PRODUCTS,
    SINK_PRODUCTS,
    LOOP_BOUNDS,
    STRIDES_AS_SLICES,
    SLICES_UPSTREAM,
    FOLD_SCALES,
    ABSORB_SUMS,
]

# A compiled region in the program around it. Its own program only gives the results' types.
region = control.Control("region", lambda **_: NotImplemented)


def has_code(node: Value) -> bool:
    if any(value.dtype not in DTYPES for value in (node, *node.inputs)):
        return False
    if node.primitive is control.result:
        return True  # it goes with its loop or branch
    if programs := programs_of(node):
        # A result's control node is among them too, and asking twice is exponential in the depth.
        nodes = [inner for program in programs for inner in program.nodes]
        return all(has_code(inner) for inner in nodes if inner.primitive is not control.result)
    if node.primitive.kind is Kind.ELEMENTWISE:
        return can_emit(node)
    if node.primitive.kind in (Kind.REDUCTION, Kind.CONTRACTION):
        return True
    return node.primitive in MOVEMENTS or node.primitive is scattered or node.primitive is scanned


def _is_spread(value: Value) -> bool:
    """Whether it only counts, or views something smaller than itself."""
    return value.primitive in (broadcasted, counted) or viewed(value).size < value.size


def split_weights(program: Program, inputs: int) -> tuple[Program, Program]:
    """The prepare program, from the weights to what is needed of them, and the rest."""
    weights = program.params[inputs:]
    frozen = Frozen(weights)
    needed: dict[Value, None] = {}
    pending = [x for node in program.nodes if node not in frozen for x in node.inputs] + list(
        program.outputs
    )
    pending.reverse()
    while pending:
        if (value := pending.pop()) not in frozen or (
            value.array is not None and not is_data(value)
        ):
            continue
        if _is_spread(value):
            pending += value.inputs  # these cost a kernel nothing, and stored they can be huge
        else:
            needed[value] = None
    params = {value: Value(*value.type) for value in needed}
    with building():
        rest = Program(
            [*program.params[:inputs], *params.values()], substitute(program.outputs, params)
        )
    return Program(weights, list(needed)), rest


class Region(NamedTuple):
    prepare: Program
    weights: list[int]  # which of the whole program's it takes


class Compiled(NamedTuple):
    """All that is kept of a compilation. It can be pickled, once its values are listed in order."""

    prepare: Program
    outer: Program
    regions: dict[Value, Region]
    code: Any

    def values(self) -> list[Value]:
        programs = [self.prepare, self.outer, *(each.prepare for each in self.regions.values())]
        return [node for program in programs for node in program.all_nodes()]


def _phases(program: Program, frozen: Frozen) -> list[list[Value]]:
    """The nodes in runs, to be compiled and interpreted in turn. The last run is to be compiled."""
    phase = dict.fromkeys(program.nodes, 0)
    nodes = [node for node in program.nodes if node.primitive is not None and node not in frozen]
    supported = {node: has_code(node) for node in nodes if node.primitive is not control.result}
    for node in reversed(nodes):
        wanted = supported[node.inputs[0] if node.primitive is control.result else node]
        if not wanted or node.primitive not in VIEWS:  # a view goes with its first user
            phase[node] += phase[node] % 2 == wanted
        for operand in node.inputs:
            if operand in phase:
                phase[operand] = max(phase[operand], phase[node])
    runs: list[list[Value]] = [[] for _ in range(max(phase.values(), default=0) + 1)]
    for node in nodes:
        runs[phase[node.inputs[0] if node.primitive is control.result else node]].append(node)
    return runs[::-1]


def _extract(
    program: Program, nodes: list[Value], frozen: Frozen, returned: set[Value]
) -> tuple[list[Value], ...]:
    """What a run of nodes takes from other runs, the weights that it reaches, and what it gives."""
    inside = set(nodes)
    operands = list(dict.fromkeys(x for node in nodes for x in node.inputs if x not in inside))
    reached = walk(x for x in operands if x in frozen)
    return (
        [x for x in operands if x not in frozen],
        [x for x in reached if x.primitive is None and x.array is None],
        [x for x in nodes if x in returned or any(u not in inside for u in program.users[x])],
    )


def _can_pass_through(program: Program, computed: Sequence[Value]) -> bool:
    copied = set(program.outputs).difference(computed)
    types = {x.dtype for x in (*program.params, *copied)}
    return types <= DTYPES and all(x.size <= _SMALL for x in copied)


def compile_program(
    program: Program,
    weights: int,
    constants: Sequence[Value],
    backend: Backend,
    updates: Updates = NO_UPDATES,
) -> Compiled:
    """The last `weights` parameters rarely change. `constants` become further ones, after them."""
    inputs = len(program.params) - weights
    lifted = {constant: Value(*constant.type) for constant in constants}
    with building():
        program = Program([*program.params, *lifted.values()], substitute(program.outputs, lifted))
    frozen = Frozen(program.params[inputs:])
    program = run_passes(PASSES, program, frozen)

    numbers = {weight: number for number, weight in enumerate(program.params[inputs:])}
    outside: dict[Value, Value] = {}
    regions: list[Region] = []
    bodies: list[Body] = []
    stubs: list[Program] = []
    outputs = None
    runs, returned = _phases(program, frozen), set(program.outputs)
    for remaining, nodes in zip(reversed(range(len(runs))), runs, strict=True):
        if remaining % 2 or not nodes or not backend.is_worth_compiling(nodes, len(runs) == 1):
            with building():
                rebuild(nodes, outside)
            continue
        taken, used, given = _extract(program, nodes, frozen, returned)
        # A region that is the whole program takes and gives what that does, to be called directly.
        if whole := len(runs) == 1 and _can_pass_through(program, given):
            taken, given = list(program.params[:inputs]), list(program.outputs)
            used = list(program.params[inputs:])
        params = {value: Value(*value.type) for value in taken}
        with building():
            body = Program([*params.values(), *used], substitute(given, params))
        prepare, body = split_weights(run_passes(backend.passes, body, frozen), len(taken))
        regions.append(Region(prepare, [numbers[weight] for weight in used]))
        bodies.append(Body(body, len(taken), updates if whole else NO_UPDATES))
        stubs.append(Program(types := [Value(*value.type) for value in given], types))
        results = region.results([outside.get(x, x) for x in taken], stubs[-1:])
        outside.update(zip(given, results, strict=True))
        outputs = results if whole else None

    outer = Program(program.params, outputs or [outside.get(x, x) for x in program.outputs])
    order = {stub: position for position, stub in enumerate(stubs)}
    positions = [order[programs_of(node)[0]] for node in outer.nodes if node.primitive is region]
    prepare, outer = split_weights(outer, inputs)  # may rebuild the calls, but keeps their order
    calls = [node for node in outer.nodes if node.primitive is region]
    code = backend.build([bodies[position] for position in positions]) if calls else None
    return Compiled(
        prepare, outer, {n: regions[i] for n, i in zip(calls, positions, strict=True)}, code
    )
