"""``python -m caretpy.cli``."""

import sys

from caretpy.cli import main

if __name__ == "__main__":
    sys.exit(main())
