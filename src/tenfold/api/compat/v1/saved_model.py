"""`tf.compat.v1.saved_model`. Its old submodules are views of the same names."""

import sys
from types import SimpleNamespace
from typing import Any

from tenfold.api import saved_model as _current
from tenfold.api.compat.v1 import saved_model_builder as _building
from tenfold.saving.graph_import import load

load_v2 = _current.load
contains_saved_model = maybe_saved_model_directory = _current.contains_saved_model
loader = SimpleNamespace(load=load, maybe_saved_model_directory=maybe_saved_model_directory)

builder = SimpleNamespace(SavedModelBuilder=_building.Builder)
_BUILDING = """
    Builder LEGACY_INIT_OP_KEY MAIN_OP_KEY build_signature_def build_tensor_info
    classification_signature_def get_tensor_from_tensor_info predict_signature_def
    regression_signature_def simple_save
"""
constants = signature_def_utils = utils = sys.modules[__name__]
signature_constants = tag_constants = _current


def __getattr__(name: str) -> Any:
    if name in _BUILDING.split():
        return getattr(_building, name)
    if name in dir(_current):
        return getattr(_current, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
