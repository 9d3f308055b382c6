"""`tf.saved_model`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from tenfold.api.namespace import lazy
from tenfold.frontend.resources import Asset, TrackableResource
from tenfold.saving import formats
from tenfold.saving.loading import load_meta_graph
from tenfold.saving.meta_graph import read_meta_graph

__all__ = ["Asset", "LoadOptions", "contains_saved_model", "experimental", "load"]

SERVING = "serve"
TRAINING = "train"
GPU = "gpu"
TPU = "tpu"
DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
ASSETS_DIRECTORY = "assets"
ASSETS_KEY = "saved_model_assets"
DEBUG_DIRECTORY = "debug"
DEBUG_INFO_FILENAME_PB = "saved_model_debug_info.pb"
VARIABLES_DIRECTORY = VARIABLES_FILENAME = "variables"
SAVED_MODEL_FILENAME_PB, SAVED_MODEL_FILENAME_PBTXT = formats.GRAPH_FILES
SAVED_MODEL_SCHEMA_VERSION = 1
CLASSIFY_INPUTS = PREDICT_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES, CLASSIFY_OUTPUT_SCORES = "classes", "scores"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"

experimental = SimpleNamespace(TrackableResource=TrackableResource)

__getattr__, _later = lazy(globals(), {"saving.export.model": "SaveOptions save"})


def __dir__() -> list[str]:
    return sorted({*__all__, *_later(), *filter(str.isupper, globals())})


@dataclass
class LoadOptions:
    """Accepted for programs that pass them. There is one host, so devices change nothing."""

    allow_partial_checkpoint: bool = False
    experimental_io_device: str | None = None
    experimental_skip_checkpoint: bool = False
    experimental_variable_policy: Any = None
    experimental_load_function_aliases: bool = False


def contains_saved_model(export_dir: Any) -> bool:
    """Whether the folder has a SavedModel's graph file."""
    return formats.graph_file(os.fsdecode(export_dir)) is not None


def load(
    export_dir: Any, tags: str | Iterable[str] | None = None, options: LoadOptions | None = None
) -> Any:
    """The model in a SavedModel's folder. `tags` choose among several graphs in it."""
    if options is not None and options.experimental_skip_checkpoint:
        raise NotImplementedError("Tenfold cannot load a SavedModel without its variables")
    return load_meta_graph(read_meta_graph(export_dir, tags))
