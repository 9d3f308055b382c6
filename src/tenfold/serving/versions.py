"""One version of a model, from its folder to being ready for requests."""

from __future__ import annotations

import os
from concurrent.futures import Executor
from itertools import chain, islice
from typing import Any

from tenfold.base import errors, protos
from tenfold.saving.meta_graph import read_meta_graph
from tenfold.serving import messages, methods
from tenfold.serving.settings import Settings
from tenfold.serving.signatures import Signature
from tenfold.storage.filesystems import file_system, uris
from tenfold.storage.records import read_records

DEFAULT_SIGNATURE = "serving_default"
_WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"
_WARMUP_RECORDS = 1000
_WARMUP_METHODS = {
    "predict_log": methods.predict,
    "classify_log": methods.classify,
    "regress_log": methods.regress,
    "multi_inference_log": methods.infer,
}


class Version:
    def __init__(
        self, name: str, number: int, path: str, settings: Settings, workers: Executor
    ) -> None:
        self.name, self.number, self.path = name, number, path
        meta_graph = read_meta_graph(path, settings.tags)
        self.metadata = messages.SignatureDefMap(signature_def=meta_graph.proto.signature_def)
        make = settings.runtime(meta_graph)
        self._signatures: dict[str, Signature] = {}
        self._unusable: dict[str, errors.OpError] = {}
        for key, proto in meta_graph.signatures.items():
            try:
                _require_dense(key, proto)
                self._signatures[key] = Signature(key, proto, make(key), workers, settings.batching)
            except errors.OpError as problem:
                if key == DEFAULT_SIGNATURE:
                    raise
                self._unusable[key] = problem
        if not self._signatures:
            none = errors.FailedPreconditionError.of(f"{path} was saved without signatures")
            raise next(iter(self._unusable.values()), none)
        # Restoring has read the other assets that matter, and real models name some that do not.
        if not all(each.function.is_bounded for each in self._signatures.values()):
            for asset in meta_graph.asset_feeds().values():
                file_system(path).stat(os.fsdecode(asset.item()))

    def signature(self, key: str) -> Signature:
        key = key or DEFAULT_SIGNATURE
        if (signature := self._signatures.get(key)) is not None:
            return signature
        if (problem := self._unusable.get(key)) is not None:
            raise errors.UnimplementedError.of(problem.message)
        raise errors.InvalidArgumentError.of(
            f"{self.name} has no signature {key!r:.200}, only {list(self._signatures)}"
        )

    def warm(self, earlier: Version | None) -> None:
        """Runs the warm-up file, and compiles for its shapes and those that `earlier` has met."""
        for signature in self._signatures.values():
            signature.is_warming = True
        self._replay()
        for key, signature in self._signatures.items():
            before = earlier._signatures.get(key) if earlier else None
            samples = list(before.samples.values()) if before else []
            if not samples and not signature.samples and key == DEFAULT_SIGNATURE:
                samples = signature.guess_samples()
            signature.warm(samples)
            signature.is_warming = False

    def _replay(self) -> None:
        path = uris.join(self.path, _WARMUP_FILE)
        if not file_system(path).exists(path):
            return
        for record in islice(chain.from_iterable(read_records(path)), _WARMUP_RECORDS):
            log = protos.parse(record, messages.PredictionLog, source=path)
            if (kind := log.WhichOneof("log_type")) is None:
                raise errors.UnimplementedError.of(f"{path} holds an unknown kind of request")
            for call in _WARMUP_METHODS[kind](self, getattr(log, kind).request):
                call.result()


def _require_dense(key: str, proto: Any) -> None:
    for name, info in chain(proto.inputs.items(), proto.outputs.items()):
        if not info.name:
            raise errors.UnimplementedError.of(
                f"{name!r} of the signature {key!r} is sparse or ragged, which no request can carry"
            )
