import os
import platform

# Builds of OpenBLAS round alike in their AVX2 kernels, but not in their AVX-512 ones. Some cases
# follow those last bits, so R and SciPy get the same kernels: see "Last bits" in replication.md.
if platform.machine() == "x86_64":
    os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")

pytest_plugins = [
    "tests.support.reference",
    "tests.support.agreement",
    "tests.support.orphans",
    "tests.support.scheduling",
]
