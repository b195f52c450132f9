"""R's ``.Machine`` constants."""

import sys

MACHINE_EPSILON = sys.float_info.epsilon
"""``.Machine$double.eps``: the distance from 1.0 to the next larger double, 2**-52."""
