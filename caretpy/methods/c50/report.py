"""The text of R's summary: the classifiers, their errors, and the usage of the predictors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caretpy.methods.c50.boosting import Boosting, accumulate_predictions
from caretpy.methods.c50.classifiers import Classifier, Predictions, Rows, RuleSet, Tree
from caretpy.methods.c50.encoding import Encoding
from caretpy.methods.c50.kernels.layout import Array
from caretpy.methods.c50.listing import format_rule_set, format_tree
from caretpy.methods.c50.model_text import RELEASE, format_model
from caretpy.methods.c50.problem import Problem
from caretpy.methods.c50.winnowing import Winnowing
from caretpy.methods.spec import Table
from caretpy.runtime.arrays import IntArray

_MAX_MATRIX_CLASS_COUNT = 20
# By whether there are rules, and whether there are costs.
_TITLES = {
    (False, False): "  Decision Tree ",
    (False, True): "     Decision Tree     ",
    (True, False): "      Rules     ",
    (True, True): "         Rules         ",
}


def _format_header(problem: Problem, trial_count: int) -> str:
    title, has_weights = f"C5.0 [Release {RELEASE}]", problem.case_weights is not None
    lines = ["", title, "-" * len(title)]
    if problem.control["bands"] and trial_count > 1:
        lines.append("    **  Warning (-u): rule ordering has no effect on boosting")
    attribute_count = len(problem.table.values) + 1 + has_weights
    lines += ["", f"Class specified by attribute `{problem.control['label']}'", ""]
    lines.append(
        f"Read {problem.table.row_count} cases ({attribute_count} attributes) from undefined.data"
    )
    lines += ["Using relative case weighting"] * has_weights
    lines += ["Read misclassification costs from undefined.costs"] * (problem.costs is not None)
    return "\n".join([*lines, ""])


def _format_winnowing(winnowing: Winnowing, encoding: Encoding) -> str:
    if not (count := len(encoding.names) - len(winnowing.features)):
        return "\nNo attributes winnowed\n"
    order = np.argsort(-winnowing.importances, kind="stable")
    order = order[winnowing.importances[order] >= 1]
    lines = ["", f"{count} attribute{'s' * (count > 1)} winnowed"]
    lines += ["Estimated importance of remaining attributes:", ""] * (len(order) > 0)
    for feature in order:
        ratio = winnowing.importances[feature]
        increase = np.floor(float((ratio - 1) * 100) + 0.5)
        text = f"{increase:.0f}" if float(ratio) >= 1.005 else "<1"
        lines.append(f"{text:>7}%  {encoding.feature_texts[feature]}")
    return "\n".join([*lines, ""])


def _format_classifiers(boosting: Boosting, encoding: Encoding, trial_count: int) -> str:
    parts = []
    for trial, member in enumerate(boosting.fitted):
        parts += [f"\n-----  Trial {trial}:  -----\n"] * (trial_count > 1)
        if isinstance(member, Tree):
            parts.append(format_tree(member, encoding))
        else:
            parts.append(format_rule_set(member, encoding, f"{trial}/" * (trial_count > 1)))
    if boosting.stop:
        reason, count = boosting.stop
        parts.append(
            f"\n*** boosting reduced to {count} trial{'s' * (count > 1)} since last classifier is "
            f"very {reason}\n"
        )
    parts += ["\n*** boosting abandoned (too few classifiers)\n"] * boosting.is_abandoned
    return "".join(parts)


@dataclass(frozen=True, eq=False)
class _Evaluation:
    """Formats the errors of `members` on `rows`, whose true classes are `classes`."""

    members: Sequence[Classifier]
    rows: Rows
    classes: IntArray
    encoding: Encoding

    def _format_errors(self, labels: IntArray, width: int = 4) -> str:
        count, row_count = np.count_nonzero(labels != self.classes), max(len(labels), 1)
        text = f"{count:{width}}({100 * count / row_count:4.1f}%)"
        if self.rows.costs is None:
            return text
        return f"{text}{self.rows.costs[labels, self.classes].sum(dtype=float) / row_count:7.2f}"

    def format_errors(self) -> tuple[str, IntArray]:
        """Return the errors and the confusion matrix, and how many rows use each feature."""
        first, has_costs = self.members[0], self.rows.costs is not None
        is_used, lines = np.zeros(self.rows.values.shape, bool), []

        def classify(member: Classifier) -> Predictions:
            predictions = member.classify(self.rows, is_used)
            lines.append(f"\t  {member.size:4} {self._format_errors(predictions.labels)}")
            return predictions

        counts = {len(self.members)}
        ((_, labels, _),) = accumulate_predictions(
            map(classify, self.members), counts, first.default
        )
        title = _TITLES[isinstance(first, RuleSet), has_costs]
        columns = (
            f"{'No' if isinstance(first, RuleSet) else 'Size':>4}      Errors"
            + "   Cost" * has_costs
        )
        margin = "  " * isinstance(first, Tree)
        header = [f"\t  {text}{margin}" for text in (title, "-" * len(title), columns)]
        if len(self.members) > 1:
            header[:2] = f"Trial{header[0]}", f"-----{header[1]}"
            lines = [f"{trial:4}{line}" for trial, line in enumerate(lines)]
            lines.append(f"boost\t{' ' * 7}{self._format_errors(labels)}")
        lines[-1] += "   <<"
        text = "\n".join(["", *header, "", *lines, "", "", *self._format_confusion(labels), ""])
        return text, np.count_nonzero(is_used & ~np.isnan(self.rows.values), axis=1)

    def _format_confusion(self, labels: IntArray) -> list[str]:
        names = self.encoding.class_texts
        counts = np.zeros((len(names), len(names)), np.int64)
        np.add.at(counts, (self.classes, labels), 1)
        if len(names) > _MAX_MATRIX_CLASS_COUNT:
            return _format_class_errors(counts, names)
        width = len(str(counts.max(initial=10_000) + 100)) + 1
        letters = [f"({chr(ord('a') + index)})" for index in range(len(names))]
        lines = ["\t" + "".join(f"{letter:>{width}}" for letter in letters) + "    <-classified as"]
        lines.append("\t" + f"  {'-' * (width - 2)}" * len(names))
        for row, letter, name in zip(counts.tolist(), letters, names, strict=True):
            cells = "".join(f"{count or '':>{width}}" for count in row)
            lines.append(f"\t{cells}    {letter}: class {name}")
        return lines

    def format_bands(self, band_count: int) -> str:
        """Return the errors of the most useful rules alone, for a single rule set."""
        rule_set, has_costs = self.members[0], self.rows.costs is not None
        if len(self.members) > 1 or not isinstance(rule_set, RuleSet):
            return ""
        if not (band_count := min(band_count, rule_set.size)):
            return ""
        lines = ["", "Rule utility summary:", "", "\tRules\t      Errors" + "   Cost" * has_costs]
        lines.append("\t-----\t      ------" + "   ----" * has_costs)
        for band in range(1, band_count):
            count = round(rule_set.size * band / band_count)
            labels = rule_set.take(np.arange(count), rule_set.default).classify(self.rows).labels
            lines.append(f"\t{'1-' * (count > 1)}{count}\t {self._format_errors(labels)}")
        return "\n".join([*lines, ""])


def _format_class_errors(counts: Array, names: list[str]) -> list[str]:
    totals, correct = counts.sum(axis=1), counts.diagonal()
    width, name_width = len(str(max(totals.max(), 100_000) + 100)) + 1, max(5, *map(len, names))
    rows = [("Class", "Cases", "False", "False"), ("", "", "Pos", "Neg"), ("-----",) * 4]
    rows += zip(names, totals, counts.sum(axis=0) - correct, totals - correct, strict=True)
    return [
        f"\t  {name:{name_width}}" + "".join(f" {cell:>{width}}" for cell in cells)
        for name, *cells in rows
    ]


def _compute_usage(counts: IntArray, row_count: int) -> dict[int, float]:
    """Return the percentage of the rows that use each feature, in descending order, as printed."""
    percentages = (100 * counts).astype(np.float32) / np.float32(row_count)
    order = np.argsort(-counts, kind="stable").tolist()
    return {j: round(float(percentages[j]), 2) for j in order if counts[j] >= 1e-5 * row_count}


def _format_usage(usage: dict[int, float], encoding: Encoding) -> str:
    lines = [f"\t{value:6.2f}%\t{encoding.feature_texts[j]}\n" for j, value in usage.items()]
    return "".join(["\n\n\tAttribute usage:\n\n", *lines]) if lines else ""


@dataclass(frozen=True, eq=False)
class Report:
    """What the texts of a fit are made from. `test` holds the test rows of a `sample`."""

    problem: Problem
    encoding: Encoding
    winnowing: Winnowing | None
    boosting: Boosting
    trial_count: int
    test: Table | None

    def _evaluate(self, rows: Rows, classes: IntArray) -> tuple[str, IntArray, str]:
        """Return the text of the errors, the usage counts, and the text of the utility bands."""
        evaluation = _Evaluation(self.boosting.members, rows, classes, self.encoding)
        return *evaluation.format_errors(), evaluation.format_bands(self.problem.control["bands"])

    @cached_property
    def _training_results(self) -> tuple[str, IntArray, str]:
        return self._evaluate(self.problem.rows, self.problem.table.classes)

    def compute_usage(self) -> dict[int, float]:
        return _compute_usage(self._training_results[1], self.problem.table.row_count)

    def format_model(self) -> str:
        control, has_costs = self.problem.control, self.problem.costs is not None
        members = self.boosting.members
        return format_model(members, self.encoding, has_costs, control["sample"], control["seed"])

    def format_output(self) -> str:
        errors, _, bands = self._training_results
        parts = [
            _format_header(self.problem, self.trial_count),
            _format_winnowing(self.winnowing, self.encoding) if self.winnowing else "",
            _format_classifiers(self.boosting, self.encoding, self.trial_count),
            f"\n\nEvaluation on training data ({self.problem.table.row_count} cases):\n",
            errors + _format_usage(self.compute_usage(), self.encoding) + bands,
        ]
        if self.test is not None:
            x, y = self.test
            rows = self.problem.rows._replace(
                values=self.encoding.encode(x.values), row_count=len(x)
            )
            errors, _, bands = self._evaluate(rows, y.values)
            parts.append(f"\n\nEvaluation on test data ({len(x)} cases):\n{errors}{bands}")
        return "".join(parts)
