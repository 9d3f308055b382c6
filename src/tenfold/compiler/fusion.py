"""Decides which values are stored. All others are computed inside the kernels that read them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from tenfold.prims.indexing import gathered, scattered
from tenfold.prims.ir import Kind, Value
from tenfold.prims.movement import broadcasted, concatenated, padded, reshaped, transposed
from tenfold.prims.program import Program, captures_of, operands_of, programs_of

ANCHORS = (Kind.REDUCTION, Kind.CONTRACTION)
_MAX_DEPTH = 80  # of one fused expression, which is read by recursion
_REGROUPING = 16  # the depth of a reshape that merges or splits axes: each can double an index
_MAX_READERS = 8
_MAX_SIBLINGS = 8
_NEARBY = 32  # how many values are searched for work that siblings share
_COSTLY = 10  # the weight of a costly primitive, where a cheap one weighs 1
_LIGHT = 4  # a small value that weighs no more is computed again rather than stored
_SMALL = 1024

# Where a value is read, each with how many of its elements are evaluated there.
Readings = dict[Hashable, int]


@dataclass
class Fusion:
    stored: set[Value] = field(default_factory=set)
    paths: dict[Value, list[Value]] = field(default_factory=dict)  # by root: from its anchor on
    joint: set[Value] = field(default_factory=set)  # concatenations that one kernel fills


def is_assembly(node: Value) -> bool:
    """Whether the node only sets its operands side by side, so they can be written in place."""
    return node.primitive is padded or node.primitive is concatenated


def _needs_it_stored(user: Value) -> bool:
    return is_assembly(user) or user.primitive.kind is Kind.CONTROL


def _turns_over(node: Value) -> bool:
    """Whether it is a transposition that a vector would have to gather."""
    if node.primitive is not transposed:
        return False
    varying = [axis for axis in node.params["perm"] if node.inputs[0].shape[axis] > 1]
    return varying[-1:] != sorted(varying)[-1:]


def _depth(node: Value) -> int:
    if node.primitive is not reshaped:
        return 1
    before, after = ([n for n in x.shape if n != 1] for x in (node.inputs[0], node))
    return 1 if before == after else _REGROUPING


def _share_work(parts: tuple[Value, ...], elsewhere: Callable[[Value], bool]) -> bool:
    """Whether parts of one shape come from the same elementwise work, like a hash's words."""
    if len(parts) > _MAX_SIBLINGS or any(x.shape != parts[0].shape or elsewhere(x) for x in parts):
        return False
    seen: set[Value] = set()
    for part in parts:
        near = [part]
        for x in itertools.islice(near, _NEARBY):
            if x.primitive is reshaped or (x.primitive and x.primitive.kind is Kind.ELEMENTWISE):
                if x in seen and x.primitive is not reshaped:
                    return True
                near += [y for y in x.inputs if y.size == x.size and not elsewhere(y)]
        seen.update(near)
    return False


def _epilogue(
    anchor: Value, program: Program, order: dict[Value, int], claimed: set[Value], ends: set[Value]
) -> list[Value]:
    """The longest run of one-for-one work on the anchor's elements that has a single end."""
    layouts: dict[Value, Value] = {anchor: anchor}  # each member's last change of element order
    best, node, pending = anchor, anchor, set[Value]()
    depth = 0
    while node not in ends and depth < _MAX_DEPTH:
        pending.update(program.users[node])
        node = min(pending, key=order.__getitem__)
        depth += _depth(node)
        pending.remove(node)
        found = {layouts[operand] for operand in node.inputs if operand in layouts}
        moves = node.primitive is reshaped or node.primitive is transposed
        if node in claimed or node.size != anchor.size or len(found) > 1:
            break
        if not moves and node.primitive.kind is not Kind.ELEMENTWISE:
            break
        layouts[node] = node if node.primitive is transposed else found.pop()
        wanted = node in ends or any(map(_needs_it_stored, program.users[node]))
        if not pending and (wanted or not moves):
            best = node
    claimed.update(member for member in layouts if order[member] <= order[best])
    path = [best]
    while path[-1] is not anchor:
        path.append(next(operand for operand in path[-1].inputs if operand in layouts))
    return path[::-1]


def _read_lane_by_lane(node: Value) -> tuple[Value, ...]:
    """The operands of a gather or a scatter of many single elements, which gain from no vectors."""
    if node.primitive is gathered:
        x, *indices = node.inputs
        return (x,) * (node.params["axis"] + len(indices) == x.rank and 8 * node.size >= x.size)
    if node.primitive is scattered:
        x, updates, *indices = node.inputs
        is_single = node.params["axis"] + len(indices) == x.rank
        return node.inputs[1:] * (is_single and updates.size > _SMALL)
    return ()


def _weights(program: Program, roots: set[Value]) -> dict[Value, int]:
    """About how much arithmetic each value takes, from the nearest values that must be stored."""
    weights: dict[Value, int] = {}
    for node in program.nodes:
        if node.primitive is None or node in roots:
            continue
        if node.primitive.kind in (Kind.ELEMENTWISE, Kind.MOVEMENT):
            own = (
                _COSTLY
                if getattr(node.primitive, "costly", False)
                else node.primitive.kind is Kind.ELEMENTWISE
            )
            weights[node] = min(own + sum(weights.get(x, 0) for x in set(node.inputs)), _SMALL)
    return weights


def fuse(program: Program, assembles: Callable[[Value], bool], pinned: set[Value]) -> Fusion:
    """`assembles` says which pads and concatenations are stored, with their operands inside them.

    `pinned` values are stored where they stand.
    """
    nodes = [node for node in program.nodes if node.primitive is not None]
    order = {node: position for position, node in enumerate(nodes)}
    fusion, claimed, ends = Fusion(), set[Value](), {*program.outputs, *pinned}
    for node in reversed(nodes):
        if node.primitive.kind in ANCHORS:
            path = _epilogue(node, program, order, claimed, ends)
            fusion.paths[path[-1]] = path
    stored = fusion.stored = {*fusion.paths, *ends}
    weights = _weights(program, set(fusion.paths))

    picked = {x for node in nodes for x in _read_lane_by_lane(node)}
    readings: dict[Value, Readings] = {node: {} for node in nodes}
    depths = dict.fromkeys(nodes, 0)
    for node in reversed(nodes):
        kind, own = node.primitive.kind, readings[node]
        joint = node.primitive is concatenated and _share_work(
            node.inputs, lambda x: x not in order or x in stored or x in claimed
        )
        assembled = is_assembly(node) and assembles(node) and not joint
        if node not in claimed:
            reads = sum(own.values()) / max(node.size, 1)
            repeated = kind is Kind.ELEMENTWISE and reads > 1
            light = node.size <= _SMALL and weights.get(node, 0) <= _LIGHT
            if (
                assembled
                or joint
                or kind in (Kind.OTHER, Kind.CONTROL)
                or (repeated and not light)
                or (node in picked and weights.get(node, 0) > _LIGHT)
                or (reads >= _MAX_READERS and _turns_over(node))
                or (kind is Kind.ELEMENTWISE and None in own)
                or (len(own) > _MAX_READERS and not (light and node.size == 1))
                or depths[node] > _MAX_DEPTH
            ):
                stored.add(node)
        if node in stored:
            own = {node: node.size}
        if node in stored or kind in ANCHORS:
            depths[node] = 0
        if joint:
            fusion.joint.add(node)
        if assembled:
            stored.update(node.inputs)
        elif kind is Kind.CONTROL:  # it copies its operands anyway
            stored.update(x for x in operands_of(node) if x.primitive is not broadcasted)
            stored.update(captures_of(programs_of(node)))
        for operand in node.inputs:
            if operand in readings:
                reading: Readings = (
                    {node: operand.size} if joint else _passed_on(node, own, operand)
                )
                readings[operand].update(reading)
                depths[operand] = max(depths[operand], depths[node] + _depth(node))
    stored.intersection_update(nodes)
    return fusion


def _passed_on(node: Value, own: Readings, operand: Value) -> Readings:
    """How `node` reads its operand. None stands for a product's inner loop, which only loads."""
    kind = node.primitive.kind
    if kind is Kind.CONTRACTION:
        return {None: operand.size}
    if kind is Kind.ELEMENTWISE and operand.shape == node.shape:
        return own
    if kind in (Kind.ELEMENTWISE, Kind.MOVEMENT):
        how = node.shape if node.primitive is reshaped else node  # like reshapes read alike
        return {None if place is None else (place, how): count for place, count in own.items()}
    return {(node,): operand.size}
