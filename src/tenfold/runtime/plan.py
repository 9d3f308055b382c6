"""A function as a list of steps over numbered slots, with its constants folded."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.base import errors, protos
from tenfold.base.dtypes import DType
from tenfold.core import foreign, registry
from tenfold.core.file_policy import refuse_python
from tenfold.core.functions import Function
from tenfold.core.operation import Operation
from tenfold.core.registry import Op
from tenfold.core.resources import Context, Resources
from tenfold.prims import Cell, Untraceable, Value, constant
from tenfold.prims.control import flatten
from tenfold.prims.interpreter import picker
from tenfold.prims.ir import RemoteArray, building
from tenfold.prims.program import label
from tenfold.prims.tracing import current_trace
from tenfold.runtime import inlining
from tenfold.runtime.guesses import ONE_A_ROW, FullMask

# Constants up to this size count as the same operand when they are equal.
_COMPARED_SIZE = 16
_COMPARED_STEPS = 16  # of those that apply one op to the same inputs, or planning is quadratic
_ARRAYS = (np.ndarray, RemoteArray)


def wrap(item: Any) -> Any:
    """An array as a value for lowerings. Resources and structures stay as they are."""
    if type(item) is np.ndarray:
        return Value(item.dtype, item.shape, item)
    return constant(item) if isinstance(item, _ARRAYS) else item


def unwrap(item: Any) -> Any:
    return item.array if type(item) is Value else item


class Step:
    """One op with its attributes, its input slots and its output slots."""

    def __init__(
        self, op: Op, name: str, attrs: dict[str, Any], inputs: list[int], first_output: int
    ) -> None:
        self.op = op
        self.name = name
        self.attrs = attrs
        self.inputs = inputs
        self.pick = picker(inputs)
        types = op.output_types(attrs)
        self.outputs = slice(first_output, first_output + len(types))
        self.dead: list[int] = []  # slots that nothing after this step reads
        self._function = op.bind(attrs)
        self._dtypes = [dtype.numpy if dtype.is_numpy_compatible else None for dtype in types]
        self._gives_arrays = all(dtype is not None for dtype in self._dtypes)
        self.touches_cells = op.stateful and not op.host and not op.function_attrs
        self.guess = FullMask() if op.name == "Where" else None

    def _call(self, inputs: Sequence[Any]) -> Sequence[Any]:
        try:
            results = self._function(*inputs)
            if len(results) != len(self._dtypes):
                raise ValueError(f"it gave {len(results)} outputs, not {len(self._dtypes)}")
            return results
        except (errors.OpError, ValueError, IndexError, ArithmeticError, MemoryError) as problem:
            raise self._explained(problem) from None
        except RecursionError:
            advice = "branches and loops nest too deeply: raise sys.setrecursionlimit"
            raise self._explained(errors.ResourceExhaustedError.of(advice)) from None

    def _explained(self, problem: Exception) -> errors.OpError:
        if isinstance(problem, errors.OpError) and problem.node_def is not None:
            return problem
        kind: Any = errors.InvalidArgumentError
        if isinstance(problem, errors.OpError | MemoryError):
            kind = (
                errors.ResourceExhaustedError if isinstance(problem, MemoryError) else type(problem)
            )
        named = self.op.name if self.name == self.op.name else f"{self.op.name} '{self.name}'"
        error = kind.of(f"{named}: {problem}").with_traceback(problem.__traceback__)
        error.node_def = protos.NodeDef(name=self.name, op=self.op.name)
        return error

    def compute(self, inputs: Sequence[Any]) -> list[Any]:
        """From arrays to arrays."""
        if not self.op.host:
            return list(map(unwrap, self._call(list(map(wrap, inputs)))))
        for item in inputs:
            if type(item) is not np.ndarray and isinstance(item, RemoteArray):
                inputs = [np.asarray(x) if isinstance(x, RemoteArray) else x for x in inputs]
                break
        results = self._call(inputs)
        if (guess := self.guess) is not None and not guess.refuted:
            guess.observe(inputs[0].size, len(results[0]))
        if self._gives_arrays:
            return list(map(np.asarray, results, self._dtypes))
        return [
            result if dtype is None else np.asarray(result, dtype)
            for result, dtype in zip(results, self._dtypes, strict=True)
        ]

    def lower(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """From values to values. A host op can only be folded."""
        if not self.op.host:
            results = self._call(inputs)
            label([result for result in results if type(result) is Value], self.name)
            return results
        if self.op.stateful or any(leaf.array is None for leaf in flatten(inputs)[0]):
            raise Untraceable
        return [wrap(result) for result in self.compute([unwrap(item) for item in inputs])]

    def lower_hopefully(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """Like `lower`, for a stage, which can run its steps again if a guess proves wrong."""
        lowering = self.guess.lower if self.guess else ONE_A_ROW.get(self.op.name)
        if lowering is None or all(x.array is not None for x in inputs):
            return self.lower(inputs)
        try:
            return lowering(*inputs)
        except ValueError:
            raise Untraceable from None


def unsupported(operations: Sequence[Operation]) -> dict[str, list[str]]:
    """The names of these nodes that we cannot run, by op."""
    missing: dict[str, list[str]] = {}
    for operation in operations:
        if operation.definition is None:
            missing.setdefault(operation.type, []).append(operation.name)
    return dict(sorted(missing.items()))


class Plan:
    """The first slots are the arguments; `initial` holds the others, with constants in place.

    `captures` are values for the function's last inputs. `callee(function, identity)` makes the
    callable that stands for a function attribute.
    """

    compiles_at_once = False  # as `jit_compile` asks
    lock = Cell.lock  # held while it changes cells

    def __init__(
        self,
        function: Function,
        captures: Sequence[Any],
        resources: Resources,
        identity: Hashable,
        callee: Callable[[Function, Hashable], Any],
    ) -> None:
        arguments, nodes, results = inlining.flatten(function)
        if any(node.operation and node.operation.definition is None for node in nodes):
            missing = unsupported(inlining.operations_of([function]))
            for kind, names in missing.items():
                refuse_python(kind, names[0])
            listed = ", ".join(f"{op} (node '{names[0]}')" for op, names in missing.items())
            reasons = "".join(map(foreign.explanation, missing))
            raise errors.NotFoundError.of(f"Tenfold cannot run these ops: {listed}{reasons}")
        self.steps: list[Step] = []
        self.made_at: dict[str, tuple[str, int] | None] = {}  # of traced nodes, by name
        self.restless: set[Cell] = set()  # what it only reads, but others keep changing
        self._computed: dict[Hashable, list[tuple[dict[str, Any], range]]] = {}
        self.arity = len(function.inputs) - len(captures)
        self.constants = dict(enumerate(map(wrap, captures), self.arity))
        self._types: list[DType | None] = [
            tensor.dtype if function.part else None for tensor in function.inputs
        ]

        slots: dict[inlining.Node, Sequence[int]] = {arguments: range(len(function.inputs))}

        def slot_of(source: inlining.Source) -> int:
            node, index = source
            if not 0 <= index < len(slots[node]):
                raise errors.InvalidArgumentError.of(f"'{node.name}' has no output {index}")
            return slots[node][index]

        for node in nodes:
            inputs = [slot_of(source) for source in node.inputs]
            if (operation := node.operation) is None:
                slots[node] = inputs
                continue
            op, attrs, place = node.op, operation.attrs, (identity, node.name)
            assert op is not None
            if "context" in op.keywords:
                attrs = {**attrs, "context": Context(node.name, place, resources)}
            for name in op.function_attrs:
                if isinstance(value := attrs[name], tuple):
                    attrs = {**attrs, name: [callee(f, (place, f.name)) for f in value]}
                elif value is not None:
                    call_site = node.name.removesuffix(operation.name)
                    own = (identity, call_site) if call_site else identity
                    attrs = {**attrs, name: callee(value, own if value.part else (place, name))}
            if operation.made_at is not None:
                self.made_at[node.name] = operation.made_at
            inputs = self._checked(operation, inputs)
            slots[node] = self._add(op, node.name, attrs, inputs, operation.output_types)

        self.outputs = [
            slot if function.part and tensor.dtype._is_ref_dtype else self._dereferenced(slot, "")
            for tensor, slot in zip(function.outputs, map(slot_of, results), strict=True)
        ]
        self.initial = [unwrap(self.constants.get(s)) for s in range(self.arity, len(self._types))]
        self._computed.clear()
        self._mark_deaths()

    def _checked(self, operation: Operation, inputs: list[int]) -> list[int]:
        """The slots that the op reads. A reference is read here, unless the op takes one."""
        op, attrs = operation.definition, operation.attrs
        assert op is not None
        wanted = [(arg, dtype) for arg in op.inputs for dtype in arg.types(attrs)]
        if len(wanted) != len(inputs):
            raise operation.refuse(f"it needs {len(wanted)} inputs, but has {len(inputs)}")
        checked = []
        for (arg, dtype), slot in zip(wanted, inputs, strict=True):
            found = self._types[slot]
            if found is not None and found.base_dtype is not dtype.base_dtype:
                raise operation.refuse(f"{arg.name} must be {dtype.name}, but is {found.name}")
            keep = arg.is_ref or dtype._is_ref_dtype
            checked.append(slot if keep else self._dereferenced(slot, operation.name))
        return checked

    def _dereferenced(self, slot: int, reader: str) -> int:
        if (dtype := self._types[slot]) is None or not dtype._is_ref_dtype:
            return slot
        read = registry.get("ReadVariableOp")
        return self._add(read, reader, {"dtype": dtype.base_dtype}, [slot], [dtype.base_dtype])[0]

    def _add(
        self, op: Op, name: str, attrs: dict[str, Any], inputs: list[int], types: list[DType]
    ) -> range:
        alike = self._alike(op, inputs, types)
        for other, known in alike[-_COMPARED_STEPS:]:
            if repr(other) == repr(attrs):  # which, unlike ==, tells 0.0 from -0.0
                return known
        step = Step(op, name, attrs, inputs, len(self._types))
        self._types += types
        outputs = range(step.outputs.start, step.outputs.stop)
        if (folded := self._folded(step)) is None:
            self.steps.append(step)
            alike.append((attrs, outputs))
        else:
            self.constants.update(zip(outputs, folded, strict=True))
        return outputs

    def _alike(
        self, op: Op, inputs: list[int], types: list[DType]
    ) -> list[tuple[dict[str, Any], range]]:
        """The attributes and outputs of earlier steps that apply this pure op to these inputs."""
        if op.stateful or op.function_attrs or "context" in op.keywords or not inputs:
            return []
        if not all(dtype.is_numpy_compatible and not dtype._is_ref_dtype for dtype in types):
            return []
        return self._computed.setdefault((op, *map(self._identity, inputs)), [])

    def _identity(self, slot: int) -> Hashable:
        value = self.constants.get(slot)
        array = value.array if type(value) is Value else None
        if type(array) is not np.ndarray or array.size > _COMPARED_SIZE:
            return slot
        content = tuple(array.flat) if array.dtype == object else array.tobytes()
        return array.dtype, array.shape, content

    def _folded(self, step: Step) -> Sequence[Any] | None:
        if step.op.stateful or step.op.function_attrs:
            return None
        if not all(slot in self.constants for slot in step.inputs):
            return None
        try:
            with building():
                results = step.lower([self.constants[slot] for slot in step.inputs])
        except (errors.OpError, Untraceable):
            return None  # if it is an error, then one for when the step runs
        return None if any(leaf.array is None for leaf in flatten(results)[0]) else results

    @cached_property
    def assigned(self) -> set[Cell]:
        """The variables that its own steps change, which no stage should prepare as weights."""
        updates = [x for x in self.steps if x.touches_cells and not x.op.outputs]
        operands = (self.constants.get(slot) for step in updates for slot in step.inputs)
        return {item for item in operands if isinstance(item, Cell)}

    def _mark_deaths(self) -> None:
        self.last_use = dict.fromkeys(self.outputs, len(self.steps))
        for position in reversed(range(len(self.steps))):
            step = self.steps[position]
            for slot in (*step.inputs, *range(step.outputs.start, step.outputs.stop)):
                if slot not in self.last_use:
                    self.last_use[slot] = position
                    step.dead.append(slot)

    def lower(self, arguments: Sequence[Any]) -> list[Any]:
        """Adds the whole function to the current trace."""
        assert current_trace() is not None
        env = [*arguments, *map(self.constants.get, range(self.arity, len(self._types)))]
        for step in self.steps:
            env[step.outputs] = step.lower(step.pick(env))
        return [env[slot] for slot in self.outputs]
