"""The `Model` record, the registry, and one package for each method family."""

from caretpy.methods.registry import getModelInfo, modelLookup
from caretpy.methods.spec import Model, Parameter

__all__ = ["Model", "Parameter", "getModelInfo", "modelLookup"]
