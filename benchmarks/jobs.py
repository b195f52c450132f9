"""Every benchmark job, by name."""

from functools import partial

from benchmarks import methods, operations, workflow


def collect_jobs() -> dict[str, partial]:
    return dict([*methods.list_jobs(), *workflow.list_jobs(), *operations.list_jobs()])
