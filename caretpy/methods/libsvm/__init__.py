"""Support vector machines as e1071's ``svm``, on scikit-learn's build of LIBSVM.

``solver`` calls LIBSVM. Its cross-validations draw from R's generator in e1071, so ``calibration``
runs them instead.
"""

from caretpy.methods.libsvm.methods import MODELS

__all__ = ["MODELS"]
