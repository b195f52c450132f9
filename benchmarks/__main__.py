"""Time the jobs whose names match a pattern, and update their rows in docs/performance.md."""

import argparse
import os
import re
import warnings

from benchmarks.jobs import collect_jobs
from benchmarks.page import format_row, write_page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help='such as "rf" or "knn large"')
    parser.add_argument("--alone", action="store_true", help="time caretpy without its peers")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"  # for scikit-learn's workers
    jobs = collect_jobs()
    for name, job in jobs.items():
        if re.match(options.pattern, name):
            measurement = job(peers=not options.alone)
            print(format_row(measurement), flush=True)
            if not options.alone:
                write_page({name: measurement}, list(jobs))


main()
