"""Selecting a subset of the candidate rules by minimum description length."""

from typing import NamedTuple

import numpy as np
from numpy import float64

from caretpy.methods.c50.kernels.entropy import to_single
from caretpy.methods.c50.kernels.layout import EPSILON, Array
from caretpy.methods.c50.kernels.rule_generation import THEORY_WEIGHT
from caretpy.numerics.pointers import to_pointer_tuple
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

MAX_VOTE = 1000


class Election(NamedTuple):
    """The rules, the rows that they cover, and the votes of the selected rules.

    An outcome is 0 for no prediction, or 1 + a class. `error_changes` holds the effect of toggling
    each rule. It is updated in single precision, so the order of the rows is part of the result.
    """

    row_count: int
    class_count: int
    rule_count: int
    classes: Array
    weights: Array
    costs: Array
    outcomes: Array
    votes: Array
    bits: Array
    row_offsets: Array
    rows: Array
    rule_offsets: Array  # the transpose of `row_offsets` and `rows`
    covering_rules: Array
    tallies: Array
    is_selected: Array
    error_changes: Array


class MessageCosts(NamedTuple):
    """The bits for each wrong row, each right row, and the class of each wrong row."""

    wrong: float
    right: float
    label: float
    log_factorials: Array


@jit_inline
def _transpose_cover(election: Election) -> None:
    offsets = election.rule_offsets  # shifted by one while they serve as cursors
    for i in range(election.row_offsets[election.rule_count]):
        offsets[election.rows[i] + 2] += 1
    for row in range(election.row_count):
        offsets[row + 2] += offsets[row + 1]
    for rule in range(election.rule_count):
        for i in range(election.row_offsets[rule], election.row_offsets[rule + 1]):
            row = election.rows[i]
            election.covering_rules[offsets[row + 1]] = rule
            offsets[row + 1] += 1


@jit_inline
def _cover_classes(
    election: Election, by_vote: Array, class_totals: Array, min_weight: float
) -> None:
    """Select rules by descending vote while they cover enough new rows of their class."""
    outcome, remaining, false_positives = 0, 0.0, 0.0
    for rule in by_vote:
        if election.outcomes[rule] != outcome:
            outcome = election.outcomes[rule]
            remaining, false_positives = class_totals[outcome - 1], 0.0
        if remaining <= false_positives:
            continue
        start, stop = election.row_offsets[rule], election.row_offsets[rule + 1]
        right = wrong = 0.0
        for i in range(start, stop):
            row = election.rows[i]
            if not election.tallies[row * (election.class_count + 1) + outcome]:
                is_right = election.classes[row] + 1 == outcome
                right += float64(election.weights[row]) * is_right
                wrong += float64(election.weights[row]) * (not is_right)
        if right - wrong > min_weight + EPSILON:
            remaining, false_positives = remaining - right, false_positives + wrong
            election.is_selected[rule] = 1
            for i in range(start, stop):
                offset = election.rows[i] * (election.class_count + 1)
                election.tallies[offset + outcome] += election.votes[rule]


@jit_inline
def _update_error_changes(election: Election, row: int, weight: float, skipped_rule: int) -> int:
    """Add a row's `weight` to each rule whose toggle would change its outcome, and return that."""
    tallies, offset = election.tallies, row * (election.class_count + 1)
    first = second = first_tally = second_tally = 0
    for outcome in range(1, election.class_count + 1):
        tally = tallies[offset + outcome]
        if tally > first_tally:
            first, second, first_tally, second_tally = outcome, first, tally, first_tally
        elif tally > second_tally:
            second, second_tally = outcome, tally
    if first_tally - second_tally > MAX_VOTE:
        return first
    label = election.classes[row]
    cost = election.costs[first * election.class_count + label]
    for i in range(election.rule_offsets[row], election.rule_offsets[row + 1]):
        rule = election.covering_rules[i]
        outcome, is_selected = election.outcomes[rule], election.is_selected[rule]
        rival = second if is_selected else outcome
        lead = tallies[offset + rival] + election.votes[rule] - first_tally + (rival < first)
        if (is_selected == (outcome == first)) & (lead > 0) & (rule != skipped_rule):
            change = election.costs[rival * election.class_count + label] - cost
            election.error_changes[rule] += change * weight
    return first


@jit_internal
def _toggle_rule(election: Election, rule: int) -> None:
    vote = -election.votes[rule] if election.is_selected[rule] else election.votes[rule]
    for i in range(election.row_offsets[rule + 1] - 1, election.row_offsets[rule] - 1, -1):
        row = election.rows[i]
        _update_error_changes(election, row, -float64(election.weights[row]), rule)
        election.tallies[row * (election.class_count + 1) + election.outcomes[rule]] += vote
        _update_error_changes(election, row, float64(election.weights[row]), rule)
    election.is_selected[rule] = 1 - election.is_selected[rule]
    election.error_changes[rule] = -election.error_changes[rule]


@jit_inline
def _measure_message(
    costs: MessageCosts, row_count: int, rule_count: int, rule_bits: float, errors: float
) -> float:
    """Return the length of the rules and their errors, in hundredths of a bit."""
    length = THEORY_WEIGHT * max(0.0, rule_bits - costs.log_factorials[rule_count])
    length += to_single(errors * costs.wrong)
    length += to_single(to_single(row_count - errors) * costs.right)
    return np.rint(100 * (length + errors * costs.label))


@jit_inline
def _minimize_message(election: Election, costs: MessageCosts, errors: float) -> None:
    """Toggle the best rule until none shortens the message. A tie favours a deletion."""
    count, bits, previous = 0, 0.0, -1
    for rule in range(election.rule_count):
        if election.is_selected[rule]:
            count, bits = count + 1, bits + election.bits[rule]
    while True:
        best, shortest = -1, _measure_message(costs, election.row_count, count, bits, errors)
        for rule in range(election.rule_count):
            is_selected = election.is_selected[rule]
            sign = -1 if is_selected else 1
            length = _measure_message(
                costs,
                election.row_count,
                count + sign,
                bits + sign * election.bits[rule],
                to_single(errors + election.error_changes[rule]),
            )
            if (
                length < shortest + is_selected
                and rule != previous
                and (is_selected or errors >= 1e-3)
            ):
                best, shortest = rule, length
        if best < 0:
            return
        sign = -1 if election.is_selected[best] else 1
        count, bits, previous = count + sign, bits + sign * election.bits[best], best
        errors = to_single(errors + election.error_changes[best])
        _toggle_rule(election, best)


@jit_kernel
def select_rules(
    state: Election, costs: MessageCosts, by_vote: Array, class_totals: Array, min_weight: float,
    utility_ranks: Array,
) -> None:  # fmt: skip
    """Fill ``state.is_selected``, starting from the rules `by_vote`, which are grouped by class.

    Unless `utility_ranks` is empty, the selected rules are then removed one by one, the least
    useful first, and it receives their positions in that order, from 1.
    """
    election, errors = to_pointer_tuple(state), 0.0
    _transpose_cover(election)
    _cover_classes(election, by_vote, class_totals, min_weight)
    for row in range(election.row_count):
        weight = election.weights[row]
        outcome = _update_error_changes(election, row, float64(weight), -1)
        errors += weight * election.costs[outcome * election.class_count + election.classes[row]]
    _minimize_message(election, to_pointer_tuple(costs), to_single(errors))

    changes = election.error_changes
    for rank in range(1, len(utility_ranks) + 1):
        weakest = -1
        for rule in range(election.rule_count):
            if election.is_selected[rule] and (
                weakest < 0
                or changes[rule] < changes[weakest] - 1e-3
                or (
                    changes[rule] < changes[weakest] + 1e-3
                    and election.bits[rule] > election.bits[weakest]
                )
            ):
                weakest = rule
        if weakest < 0:
            return
        utility_ranks[weakest] = rank
        _toggle_rule(election, weakest)
