"""The models that are served, kept in step with their folders by one thread."""

from __future__ import annotations

import copy
import gc
import logging
import re
import time
from collections.abc import Collection, Hashable, Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple

from tenfold.base import errors
from tenfold.saving import formats
from tenfold.serving import messages
from tenfold.serving.methods import as_error
from tenfold.serving.settings import Settings, Source
from tenfold.serving.versions import Version
from tenfold.storage.filesystems import file_system, uris

_log = logging.getLogger(__package__)
_FOLDERS = "variables", "assets", "assets.extra"
# Failures that say nothing about the files, so that the same files are worth another try.
_PASSING = (
    errors.DEADLINE_EXCEEDED,
    errors.PERMISSION_DENIED,
    errors.RESOURCE_EXHAUSTED,
    errors.UNAUTHENTICATED,
    errors.UNAVAILABLE,
)
_RETRY_SECONDS = 60


class _Offer(NamedTuple):
    """What requests see. It is replaced whole, so none meets a swap half done."""

    versions: Mapping[int, Version]
    labels: Mapping[str, int]
    newest: Version | None


class _Attempt(NamedTuple):
    files: Hashable
    expiry: float = float("inf")  # when to load the same files again


class Model:
    def __init__(self, name: str, settings: Settings, workers: Executor) -> None:
        self.name, self._settings, self._workers = name, settings, workers
        self._offer = _Offer({}, {}, None)
        self._absent: dict[int, tuple[str, errors.OpError | None]] = {}  # the states of others
        self._tried: dict[int, _Attempt] = {}

    @property
    def is_ready(self) -> bool:
        return self._offer.newest is not None

    @property
    def versions(self) -> Collection[Version]:
        return self._offer.versions.values()

    def find(self, number: int | None, label: str | None) -> Version:
        offer = self._offer
        if label is not None and (number := offer.labels.get(label)) is None:
            raise errors.InvalidArgumentError.of(f"{self.name} has no label {label!r:.200}")
        if (version := offer.newest if number is None else offer.versions.get(number)) is None:
            which = "any version" if number is None else f"version {number}"
            raise errors.NotFoundError.of(f"{self.name} is not serving {which}")
        return version

    def status(self, number: int | None, label: str | None) -> Any:
        number = number if label is None else self.find(None, label).number
        states = self._absent | dict.fromkeys(self._offer.versions, ("AVAILABLE", None))
        response = messages.GetModelStatusResponse()
        for each, (state, problem) in sorted(states.items(), reverse=True):
            if number in (None, each):
                status = response.model_version_status.add(version=each, state=state).status
                status.error_code = problem.error_code if problem else errors.OK
                status.error_message = problem.message if problem else ""
        if not response.model_version_status:
            which = "versions" if number is None else f"version {number}"
            raise errors.NotFoundError.of(f"{self.name} has no {which}")
        return response

    def refresh(self, source: Source) -> None:
        """Loads what `source` asks for, then swaps. What fails leaves the old in its place."""
        paths, old = _version_paths(source.path), self._offer
        named, versions = source.specific.union(source.labels.values()), {}
        room = len(paths) if source.latest is None else source.latest
        for number in sorted(paths, reverse=True):
            if (room > 0 or number in named) and (found := self._current(number, paths[number])):
                versions[number], room = found, room - 1
        labels = {}
        for label, number in source.labels.items():
            if number not in versions and label in old.labels:
                number = old.labels[label]
                versions.setdefault(number, old.versions[number])
            if number in versions:
                labels[label] = number
        if versions:
            self._offer = _Offer(versions, labels, versions[max(versions)])
            for number in old.versions.keys() - versions.keys():
                _log.info("%s: version %d is unloaded", self.name, number)
                self._absent[number] = "END", None
                self._tried.pop(number, None)
        for number in self._absent.keys() - paths.keys():
            del self._absent[number]
            self._tried.pop(number, None)

    def _current(self, number: int, path: str) -> Version | None:
        """The version as its files are now, or else as it was loaded before."""
        loaded = self._offer.versions.get(number)
        # Object stores show no half-written files, and charge for each look.
        if loaded and loaded.path == path and uris.local_path(path) is None:
            return loaded
        files, tried = _inventory(path), self._tried.get(number)
        if tried and tried.files == files and time.monotonic() < tried.expiry:
            return loaded
        self._absent[number], self._tried[number] = ("LOADING", None), _Attempt(files)
        try:
            version = Version(self.name, number, path, self._settings, self._workers)
            if self._settings.warms:
                version.warm(loaded or self._offer.newest)
            if _inventory(path) != files:
                raise errors.AbortedError.of(f"{path} changed while it was being read")
        except Exception as problem:
            error = as_error(problem, errors.FailedPreconditionError)
            _log.error("%s: version %d did not load: %s", self.name, number, error.message)
            self._absent[number] = "END", copy.copy(error)  # with no frames to hold the weights
            if error.error_code in _PASSING:
                self._tried[number] = _Attempt(files, time.monotonic() + _RETRY_SECONDS)
            return loaded
        _log.info("%s: version %d is ready, from %s", self.name, number, path)
        return version


def _version_paths(base: str) -> dict[int, str]:
    if formats.graph_file(base):
        return {1: base}
    names = [name for name in file_system(base).children(base) if re.fullmatch("[0-9]{1,18}", name)]
    return {int(name): uris.join(base, name) for name in sorted(names)}


def _inventory(path: str) -> Hashable:
    """The names, sizes and times of a SavedModel's files."""
    files, names = file_system(path), [uris.join(path, name) for name in formats.GRAPH_FILES]
    try:
        for folder in (uris.join(path, name) for name in _FOLDERS):
            if files.is_dir(folder):
                names += [uris.join(folder, name) for name in files.files_under(folder)]
        return frozenset((name, files.lookup(name)) for name in names)
    except errors.OpError as problem:  # loading will report it, if it lasts
        return problem.error_code


class Models:
    def __init__(self, settings: Settings, workers: Executor) -> None:
        self._settings, self.workers = settings, workers
        self._sources = settings.sources()
        self._complaints: list[str] = []
        self._held: set[Version] = set()  # those that were served at the last look
        self.by_name: dict[str, Model] = {}
        for source in self._sources.values():
            if not file_system(source.path).is_dir(source.path):
                raise errors.NotFoundError.of(
                    f"{source.path} is not a folder, of a SavedModel or of its numbered versions"
                )

    def __getitem__(self, name: str) -> Model:
        if (model := self.by_name.get(name)) is not None:
            return model
        if not name:
            raise errors.InvalidArgumentError.of("the request names no model")
        raise errors.NotFoundError.of(f"there is no model {name!r:.200}")

    def refresh(self) -> None:
        # A model is a cycle of few objects, and Python counts objects, not bytes. By now the
        # requests to those that were dropped have ended.
        held, self._held = self._held, {x for each in self.by_name.values() for x in each.versions}
        if not held <= self._held:
            del held
            gc.collect()
        models, complaints = {}, []
        try:
            self._sources = self._settings.sources()
        except (errors.OpError, ValueError) as problem:
            complaints.append(f"the models stay as they were: {problem}")
        for name, source in self._sources.items():
            model = self.by_name.get(name) or Model(name, self._settings, self.workers)
            models[name] = model
            try:
                model.refresh(source)
            except Exception as problem:
                complaints.append(f"{name} stays as it was: {problem}")
            if not model.is_ready:
                complaints.append(f"{name}: waiting for a version in {source.path}")
        self.by_name = models
        for complaint in complaints:
            if complaint not in self._complaints:  # once, however many looks find the same
                _log.error("%s", complaint)
        self._complaints = complaints
