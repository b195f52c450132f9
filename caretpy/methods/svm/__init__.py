"""Support vector machines, as kernlab's ``ksvm``.

``methods`` has the `Model` records, ``fitting`` and ``problems`` turn a resample into the solver's
problems, and ``fitted`` is the fitted model. The libsvm and gausspr families share ``grids``,
``scaling`` and ``expansion``.
"""

from caretpy.methods.svm.methods import MODELS

__all__ = ["MODELS"]
