"""The iterators of TensorFlow 1 graphs."""

from __future__ import annotations

from typing import Any

from tenfold.core.defaults import defaults
from tenfold.core.functions import Function
from tenfold.datasets import elements, iterator
from tenfold.datasets.handles import run_op


class Iterator(iterator.Reader):
    """`tf.compat.v1.data.Iterator`."""

    _spec_class = iterator.IteratorSpec
    _initializer: Any = None

    @classmethod
    def _named(cls, specs: Any, shared_name: str | None) -> Iterator:
        return cls._of(
            run_op("IteratorV2", [], specs, shared_name=shared_name or "", container=""), specs
        )

    @staticmethod
    def from_structure(
        output_types: Any,
        output_shapes: Any = None,
        shared_name: str | None = None,
        output_classes: Any = None,
    ) -> Iterator:
        specs = elements.from_legacy(output_types, output_shapes, output_classes)
        return Iterator._named(specs, shared_name)

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        specs = elements.from_legacy(output_types, output_shapes, output_classes)
        return Iterator._of(run_op("IteratorFromStringHandleV2", [string_handle], specs), specs)

    @property
    def initializer(self) -> Any:
        if self._initializer is None:
            raise ValueError("This iterator has no initializer of its own: use `make_initializer`.")
        return self._initializer

    def make_initializer(self, dataset: Any, name: str | None = None) -> Any:
        if not self._type_spec._agrees(dataset):
            raise TypeError(
                f"The iterator gives {self._element_spec}, but the dataset {dataset.element_spec}"
            )
        return run_op("MakeIterator", [dataset, self])

    def string_handle(self, name: str | None = None) -> Any:
        return run_op("IteratorToStringHandle", [self])


def make_initializable_iterator(dataset: Any, shared_name: str | None = None) -> Iterator:
    """An iterator that starts again whenever a session runs its `initializer`."""
    if defaults.graph is None:
        raise RuntimeError("In eager execution, use `for element in dataset` instead.")
    made = Iterator._named(dataset.element_spec, shared_name)
    made._initializer = made.make_initializer(dataset)
    return made


def make_one_shot_iterator(dataset: Any) -> Any:
    """An iterator that starts by itself, over a dataset that depends on no placeholder."""
    if defaults.graph is None or defaults.graph.building_function:
        return iterator.Iterator(dataset)
    variant = run_op("OptionsDataset", [dataset], dataset.element_spec, serialized_options="")
    factory = Function(f"dataset_factory_{variant.op.name.replace('/', '_')}", [], [variant])
    for operation in factory.operations():
        if operation.type in ("Placeholder", "VarHandleOp", "VariableV2", "HashTableV2"):
            raise ValueError(
                f"A one-shot iterator cannot depend on the {operation.type} {operation.name!r}: "
                "use `make_initializable_iterator`."
            )
    specs = dataset.element_spec
    return Iterator._of(run_op("OneShotIterator", [], specs, dataset_factory=factory), specs)


def get_output_classes(dataset_or_iterator: Any) -> Any:
    """The classes of an element's components, in a nest like it."""
    return dataset_or_iterator.output_classes


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    """The shapes of an element's components, in a nest like it."""
    return dataset_or_iterator.output_shapes


def get_output_types(dataset_or_iterator: Any) -> Any:
    """The types of an element's components, in a nest like it."""
    return dataset_or_iterator.output_types
