"""R's caret in Python: the same seed gives the same numbers, with no R installed.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used.
"""

import lazy_loader

__version__ = "0.2.0.dev0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
