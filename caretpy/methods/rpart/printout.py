"""R's printouts of a tree: ``print``, ``printcp`` and ``summary``."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.fitted_model import RowLabels
from caretpy.numerics.cart.layout import LEFT
from caretpy.rcompat.formats import (
    as_text,
    format_number,
    format_numbers,
    pad_to_common_width,
    round_to_digits,
)
from caretpy.rcompat.printing import CONSOLE_WIDTH, RPrintMixin, format_frame, format_vector
from caretpy.runtime.arrays import FloatArray

type Rpart = Any  # `fitted.Rpart`, whose module imports this one

_MAX_ALIGNED_RULE_LENGTH = 24


@dataclass(frozen=True, repr=False)
class RpartSummary(RPrintMixin):
    """The text of R's ``summary`` of a tree."""

    text: str

    def __str__(self) -> str:
        return self.text


def format_tree(model: Rpart) -> str:
    nodes = model.nodes()
    numbers = pad_to_common_width([str(node.number) for node in nodes], right=True)
    risks = _format_significant(model.tree.nodes["risk"])
    lines = [
        f"{'  ' * node.depth}{number}) {node.rule} {node.n} {dev} {yval} {' *'[node.is_leaf]}"
        for node, number, dev, yval in zip(
            nodes, numbers, risks, _format_predictions(model), strict=True
        )
    ]
    fields = "loss, yval, (yprob)" if model.ylevels else "deviance, yval"
    legend = [f"node), split, n, {fields}", "      * denotes terminal node"]
    return "\n".join([_format_row_count(model), "", *legend, "", *lines])


def _format_row_count(model: Rpart) -> str:
    count = model.tree.nodes["n"][0]
    omitted = RowLabels(omitted_count=model.omitted).format_omitted()
    return f"n={count} ({omitted})" if omitted else f"n= {count} "


def _count_classes(model: Rpart) -> int:
    """Return the number of classes that rpart knows. It drops trailing absent ones."""
    return int(np.flatnonzero(model.tree.counts[0])[-1]) + 1


def _format_predictions(model: Rpart) -> list[str]:
    values = model.tree.nodes["value"]
    if model.ylevels is None:
        return _format_significant(values)
    probabilities = model.tree.probabilities[:, : _count_classes(model)]
    if probabilities.shape[1] < 5:
        cells = format_numbers(probabilities.ravel(), nsmall=7)
    else:
        cells = [f"{share:.2g}" for share in probabilities.ravel()]
    texts, rows = model.ylevels.texts, np.reshape(cells, probabilities.shape)
    return [f"{texts[int(k)]} ({' '.join(row)})" for k, row in zip(values, rows, strict=True)]


def _format_significant(values: FloatArray, digits: int = 7) -> list[str]:
    """Return R's ``format(signif(values, digits))``.

    Values are scaled before rounding, as in R, which determines the result near a half.
    """
    exponents = np.floor(np.log10(np.where(np.abs(values) > 1e-300, np.abs(values), 1)))
    decimals = digits - 1 - exponents
    multipliers, divisors = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
    return format_numbers(np.rint(values * multipliers / divisors) / multipliers * divisors)


def format_complexity_report(model: Rpart, digits: int) -> str:
    """Return the text of R's ``printcp``."""
    tree, call = model.tree, model.direct_call
    columns = tree.splits["column"][tree.nodes["primary_split"][tree.is_split]]
    names = [as_text(model.xNames[j]) for j in model.sort_columns_by_name(columns.tolist())]
    risk, count = tree.nodes["risk"][0], tree.nodes["n"][0]
    error = f"{format_number(risk, digits)}/{count} = {format_number(risk / count, digits)}"
    lines = [
        f"\n{'Classification' if model.ylevels else 'Regression'} tree:",
        *([f"{call}\n"] if call else []),
        f"Variables actually used in tree construction:\n{_format_names(names)}\n",
        f"Root node error: {error}\n",
        _format_cp_table(model, digits),
    ]
    return "\n".join(lines) + model.format_notes()


def _format_names(names: list[str]) -> str:
    """Return R's printout of an unnamed character vector, without quotes."""
    if not names:
        return "character(0)"
    names, margin = pad_to_common_width(names, right=False), len(f"[{len(names)}]")
    per_line = max((CONSOLE_WIDTH - margin) // (len(names[0]) + 1), 1)
    return "\n".join(
        " ".join([f"[{1 + index * per_line}]".rjust(margin), *line])
        for index, line in enumerate(batched(names, per_line, strict=False))
    )


def _format_cp_table(model: Rpart, digits: int) -> str:
    table = model.cptable
    return f"{_format_row_count(model)}\n\n{format_frame(table.set_axis(table.index + 1), digits)}"


def format_summary(model: Rpart, cp: float, digits: int) -> str:
    """Return the text of R's ``summary``, for the nodes whose parent's complexity exceeds `cp`."""
    frame, call = model.frame, model.direct_call
    lines = [*(["Call:", call] if call else []), f"  {_format_cp_table(model, digits)}"]
    importance = model.variable_importance
    percentages = (100 * importance / importance.sum()).round()
    if cells := {name: f"{value:.0f}" for name, value in percentages.items() if value > 0}:
        lines += ["", "Variable importance", format_vector(cells)]
    parent_complexities = frame["complexity"][np.maximum(frame.index // 2, 1)].to_numpy()
    numbers = sorted(frame.index[parent_complexities > cp]) or [1]
    rules, indices = _format_split_rules(model, digits), frame.index.get_indexer(numbers)
    sizes, complexities = frame["n"].to_dict(), frame["complexity"].to_numpy()
    statistics = _format_statistics(model, frame.iloc[indices], digits)
    for number, index, text in zip(numbers, indices, statistics, strict=True):
        node, complexity = model.tree.nodes[index], complexities[index]
        heading = f"Node number {number}: {node['n']} observations"
        if node["right"] and complexity >= cp:
            heading += (
                f",    complexity param={_format_significant(np.array([complexity]), digits)[0]}"
            )
        lines += ["", heading, f"{text} "]
        if node["right"] and complexity > cp:
            lines += [_format_children(number, sizes), *_format_splits(model, node, rules, digits)]
    return "\n".join([*lines, ""]) + model.format_notes()


def _format_statistics(model: Rpart, rows: pd.DataFrame, digits: int) -> Iterator[str]:
    """Yield the description of each node in `rows` of the frame, the first of which is the root."""
    if model.ylevels is None:
        for mean, error in zip(rows["yval"], rows["dev"] / rows["wt"], strict=True):
            yield f"  mean={mean:.{digits}g}, MSE={error:.{digits}g}"
        return
    labels = pad_to_common_width([as_text(label) for label in rows["yval"]], right=False)
    losses = rows["dev"] / (rows["wt"].iloc[0] * rows["nodeprob"])
    counts, probabilities = (
        rows.filter(regex=f"^{prefix}[.]").to_numpy()[:, : _count_classes(model)]
        for prefix in ("count", "prob")
    )
    for i, (label, loss, share) in enumerate(zip(labels, losses, rows["nodeprob"], strict=True)):
        yield (
            f"  predicted class={label}  expected loss={loss:.{digits}g}  "
            f"P(node) ={share:.{digits}g}\n"
            f"    class counts: {' '.join(f'{count:5g}' for count in counts[i])}\n"
            f"   probabilities: {' '.join(f'{value:5.3f}' for value in probabilities[i])}"
        )


def _format_children(number: int, sizes: dict[int, int]) -> str:
    left, right = 2 * number, 2 * number + 1
    text = f"  left son={left} ({sizes[left]} obs) right son={right} ({sizes[right]} obs)"
    if not (count := sizes[number] - sizes[left] - sizes[right]):
        return text
    return f"{text}, {count} {'observation remains' if count == 1 else 'observations remain'}"


def _format_split_rules(model: Rpart, digits: int) -> list[str]:
    """Return the rule of every split. The thresholds of the whole tree have a common width."""
    splits = model.tree.splits
    thresholds = {
        index: f"< {_format_significant(splits['threshold'][index : index + 1], digits)[0]}"
        for index, column in enumerate(splits["column"].tolist())
        if column not in model.xlevels
    }
    width = max(map(len, thresholds.values()), default=0)
    return [
        thresholds[index].ljust(width) + (" to the left, " if side == LEFT else " to the right,")
        if index in thresholds
        else f"splits as  {''.join('L-R'[s - LEFT] for s in model.get_level_sides(index))},"
        for index, side in enumerate(splits["below_side"].tolist())
    ]


def _format_splits(model: Rpart, node: Any, rules: list[str], digits: int) -> Iterator[str]:
    """Yield the lines of a node's primary and competing splits, then those of its surrogates."""
    start = node["primary_split"]
    middle = start + 1 + node["ncompete"]
    primary, surrogate = slice(start, middle), slice(middle, middle + node["nsurrogate"])
    splits = model.tree.splits[primary]
    yield "  Primary splits:"
    columns = _align_rules(model, rules, primary), _format_significant(splits["improve"], digits)
    for rule, improvement, count in zip(*columns, splits["count"], strict=True):
        yield f"{rule} improve={improvement}, ({node['n'] - count} missing)"
    if not len(splits := model.tree.splits[surrogate]):
        return
    yield "  Surrogate splits:"
    agreements, adjusted = (
        format_numbers(round_to_digits(value, 3) for value in splits[field].tolist())
        for field in ("improve", "adj")
    )
    for i, rule in enumerate(_align_rules(model, rules, surrogate)):
        yield f"{rule} agree={agreements[i]}, adj={adjusted[i]}, ({splits['count'][i]} split)"


def _align_rules(model: Rpart, rules: list[str], selected: slice) -> list[str]:
    names = [as_text(model.xNames[j]) for j in model.tree.splits["column"][selected]]
    texts = rules[selected]
    if max(map(len, texts)) <= _MAX_ALIGNED_RULE_LENGTH:
        texts = pad_to_common_width(texts, right=False)
    pairs = zip(pad_to_common_width(names, right=False), texts, strict=True)
    return [f"      {name} {text}" for name, text in pairs]
