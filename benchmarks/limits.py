"""First-call time, growth with the rows, and peak memory, each measured in a new process."""

import argparse
import os
import re
import subprocess
import sys
import tempfile

from benchmarks.spec import collect_benchmarks
from caretpy import getModelInfo

FIRST_CALL = """
import contextlib, time, caretpy
iris = caretpy.data("iris")[{first}:]
started = time.perf_counter()
with contextlib.redirect_stdout(None):
    caretpy.train("{outcome} ~ .", iris, "{method}", trControl=caretpy.trainControl("cv", 3))
print(f"first call of {method} on {outcome}: {{time.perf_counter() - started:.1f}} s")
"""
# Two resamples, one for each core, that hold out 1,000 rows each.
PEAK_MEMORY = """
import resource, time, numpy as np, caretpy
x = np.random.default_rng(1).normal(size=({rows}, 50))
control = caretpy.trainControl("cv", indexOut=[range(1000), range(1000, 2000)])
started = time.perf_counter()
caretpy.train(x, x[:, 0] + x[:, 1] > 0, "{method}", trControl=control, **{arguments})
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(f"{method} on {rows:,} x 50: {{peak:.2f}} GB, {{time.perf_counter() - started:.0f}} s")
"""
# The same call on 1,000 rows and on ten times as many. The first run only loads the kernels.
GROWTH = """
import resource, time, warnings, numpy as np, caretpy
warnings.simplefilter("ignore")
def measure(rows):
    random = np.random.default_rng(1)
    x = random.random((rows, 50))
    y = x[:, :5].sum(axis=1) + random.normal(size=rows) / 3
    y = y > 2.5 if "classification" in caretpy.getModelInfo()["{method}"].tasks else y
    started = time.perf_counter()
    caretpy.train(x, y, "{method}", trControl=caretpy.trainControl("cv"), seed=1, **{arguments})
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
_, (usual, before), (larger, after) = map(measure, (1000, 1000, 10_000))
print(f"| {method} | {{usual:.2g}} | {{larger:.2g}} | {{before:.0f}} | {{after:.0f}} |")
"""


def run_script(script: str, **environment: str) -> None:
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | environment)


def measure_first_calls(method: str) -> None:
    record = getModelInfo()[method]
    for task in record.tasks:
        outcome = "Species" if task == "classification" else "Sepal.Length"
        first = 50 if record.max_classes == 2 else 0  # the first 50 rows are one of three species
        script = FIRST_CALL.format(method=method, outcome=outcome, first=first)
        with tempfile.TemporaryDirectory() as cache_directory:
            run_script(script, NUMBA_CACHE_DIR=cache_directory)


def measure_growth(method: str) -> None:
    run_script(
        GROWTH.format(method=method, arguments=collect_benchmarks()[method].growth_arguments)
    )


def measure_peak_memory(method: str) -> None:
    if memory_job := collect_benchmarks()[method].memory_job:
        rows, arguments = memory_job
        run_script(PEAK_MEMORY.format(method=method, rows=rows, arguments=arguments))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help='such as "growth" or "first.* rf"')
    pattern = parser.parse_args().pattern
    for measure in (measure_first_calls, measure_growth, measure_peak_memory):
        for name in collect_benchmarks():
            if re.match(pattern, f"{measure.__name__.removeprefix('measure_')} {name}"):
                measure(name)
