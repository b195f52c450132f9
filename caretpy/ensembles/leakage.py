"""Checks for held-out predictions that reveal their own row's outcome.

A fit without a row shifts away from that row's outcome. A stack can give such predictions a
negative weight, and then scores well on them but not on new rows.
"""

from statistics import NormalDist

import numpy as np

from caretpy.ensembles.model_list import CaretList
from caretpy.ensembles.predictions import read_held_out
from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.emulation import current_emulation
from caretpy.tuning.control import TrainControl
from caretpy.tuning.result import Train

_CRITICAL_Z = NormalDist().inv_cdf(0.005)  # one-sided, for each member


def check_held_out_leakage(models: CaretList, log: FitDiagnostics) -> None:
    """Raise for a leave-one-out member, and warn of one that predicts worse than chance."""
    if current_emulation.get().reproduces_caret_bugs:
        return
    for name, fit in models.items():
        if fit.pred is not None and _is_leave_one_out(fit.control):
            raise ValueError(
                f"The leave-one-out predictions of {name!r} reveal each row's own outcome to the "
                "stack, which inflates its scores. Train the members with 5 or 10 folds, pass "
                "`new_X` and `new_y`, or use caretEnsemble."
            )
        correlation, row_count = _compute_outcome_correlation(name, fit)
        if correlation * np.sqrt(row_count) < _CRITICAL_Z:
            log.warn(
                f"The held-out predictions of {name!r} have a correlation of {correlation:.2f} "
                "with the outcome, as when a fit without a row shifts away from that row. The "
                "stack can invert them, which inflates its scores. Drop that member, use fewer "
                "resamples, or score the stack with nestedTrain."
            )


def _is_leave_one_out(control: TrainControl) -> bool:
    """Whether each resample holds out one row of the same set, whatever the `method` is called."""
    if control.method.lower() == "loocv":
        return True
    if not (control.index and control.indexOut):
        return False
    if any(len(rows) != 1 for rows in control.indexOut.values()):
        return False
    row_sets = map(np.union1d, control.index.values(), control.indexOut.values(), strict=True)
    first_rows = next(row_sets)
    return all(np.array_equal(rows, first_rows) for rows in row_sets)


def _compute_outcome_correlation(name: str, fit: Train) -> tuple[float, int]:
    """Return the held-out predictions' correlation, pooled over classes, and their row count."""
    frame, y = read_held_out(name, fit, 0)
    is_predicted = np.isfinite(frame.to_numpy()).all(axis=1)
    if not is_predicted.any():
        return 0.0, 0
    targets = np.eye(y.n_classes)[y.values] if y.levels else y.values[:, None]
    predictions, targets = frame.to_numpy()[is_predicted], targets[is_predicted]
    predictions, targets = predictions - predictions.mean(axis=0), targets - targets.mean(axis=0)
    scale = np.linalg.norm(predictions) * np.linalg.norm(targets)
    return float(np.vdot(predictions, targets) / scale) if scale else 0.0, len(targets)
