"""The fitted model, with the fields and printouts of R's ``C5.0`` object."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.c50.boosting import predict_stages
from caretpy.methods.c50.classifiers import Classifier, Rows, RuleSet
from caretpy.methods.c50.control import get_effective_costs
from caretpy.methods.c50.encoding import Encoding
from caretpy.methods.fitted_model import FittedModel
from caretpy.rcompat.factors import collation_key
from caretpy.rcompat.formats import as_text, format_number, round_to_digits
from caretpy.rcompat.printing import CONSOLE_WIDTH, RPrintMixin, format_frame
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.lazy import declare_lazy_fields
from caretpy.runtime.validation import validate_bool, validate_choice, validate_integer

NO_PROBABILITIES = "C5.0 gives no class probabilities when it has `costs`, as they would be biased."
_TRIAL_LINE = re.compile(r"^ *(\d+)\t +(\d+) +(\d+)\( *([\d.]+)%\)(?: *([\d.]+))?$", re.MULTILINE)


class C50Summary(RPrintMixin, str):
    """The text of R's ``summary.C5.0``, which is displayed without quotes."""


@declare_lazy_fields("usage", "text", "output")
@dataclass(frozen=True, eq=False, repr=False)
class C50(FittedModel):
    """Trees or rule sets that vote.

    Attributes:
        members: The classifiers, with the precision of R's model text.
        requested_trials: The number of classifiers that was asked for.
        control: The result of `C5_0Control`.
        cost_values: The `costs` argument, in the order of the classes.
        dims: The numbers of rows and of predictors.
        caseWeights: Whether the rows were weighted.
        usage: The percentage of the training rows that use each predictor, by its index.
        text: The model text, which is `tree` or `rules`.
        output: The text of the summary. This, `usage` and `text` are computed when first read.
        call: The call that R prints.
    """

    members: tuple[Classifier, ...]
    encoding: Encoding
    requested_trials: int
    control: dict[str, Any]
    cost_values: FloatArray | None
    dims: tuple[int, int]
    caseWeights: bool
    usage: dict[int, float]
    text: str
    output: str
    call: str

    keeps_direct_predictors = True
    train_method = "C5.0"

    @property
    def rbm(self) -> bool:
        """Whether it is a rule-based model."""
        return isinstance(self.members[0], RuleSet)

    @property
    def tree(self) -> str:
        return "" if self.rbm else self.text

    @property
    def rules(self) -> str:
        return self.text if self.rbm else ""

    @property
    def trials(self) -> dict[str, int]:
        return {"Requested": self.requested_trials, "Actual": len(self.members)}

    @property
    def levels(self) -> list[Any]:
        return list(self.encoding.classes.labels)

    @property
    def costMatrix(self) -> pd.DataFrame | None:
        costs = self.cost_values
        return None if costs is None else pd.DataFrame(costs, self.levels, self.levels)

    @property
    def size(self) -> list[int]:
        """The number of leaves or rules of each classifier; none if boosting was abandoned."""
        if self.requested_trials == 1:  # R then counts the listed leaves, including empty ones
            return [len(re.findall(r"\d\)$", self.output, re.MULTILINE))]
        table = self.boostResults
        return [] if table is None else table["Size"][table["Data"] == "Training Set"].tolist()

    @property
    def boostResults(self) -> pd.DataFrame | None:
        """The size and the errors of each classifier; None without boosting."""
        if len(self.members) == 1:
            return None
        lines = _TRIAL_LINE.findall(self.output.rpartition("Evaluation on training data")[2])
        table = pd.DataFrame(lines, columns=["Trial", "Size", "Errors", "Percent", "Cost"])
        table = table.loc[:, (table != "").all()].apply(pd.to_numeric)
        data = np.where(table.index < len(self.members), "Training Set", "Test Set")
        return table.assign(Trial=table["Trial"] + 1, Data=data)

    def predict_stages(
        self, x: Predictors, trial_counts: list[int]
    ) -> dict[int, tuple[IntArray, FloatArray]]:
        """Return the class codes and probabilities for each count, or for all the classifiers."""
        costs, used = get_effective_costs(self.cost_values), len(self.members)
        rows = Rows(self.encoding.encode(x.values), len(x), len(self.levels), costs)
        stages = predict_stages(self.members, rows, {min(count, used) for count in trial_counts})
        return {count: stages[min(count, used)] for count in trial_counts}

    def require_probabilities(self) -> None:
        if get_effective_costs(self.cost_values) is not None:
            raise ValueError(f"{NO_PROBABILITIES} Predict classes, or fit without `costs`.")

    def predict(self, newdata: Any = None, trials: int | None = None, type: str = "class") -> Any:
        """Return the classes, or probabilities for ``type="prob"``, from the first `trials`."""
        if validate_choice(type, "type", ("class", "prob")) == "prob":
            self.require_probabilities()
        count = len(self.members) if trials is None else validate_integer(trials, "trials", 1)
        if count > len(self.members):
            warnings.warn(
                f"`trials`={count} exceeds the model's {len(self.members)}, so all were used.",
                stacklevel=2,
            )
        x, rows = self.read_newdata(newdata, "keep")
        labels, probabilities = self.predict_stages(x, [count])[count]
        if type == "prob":
            return rows.to_frame(probabilities, self.levels)
        return rows.to_series(labels, self.encoding.classes)

    def count_tests(self) -> dict[int, int]:
        """Return how many splits or conditions each used predictor has, the most first."""
        counts = Counter(np.concatenate([m.tested_features for m in self.members]).tolist())
        texts = self.encoding.feature_texts
        return dict(
            sorted(counts.items(), key=lambda item: (-item[1], collation_key(texts[item[0]])))
        )

    def compute_importance(self, metric: str = "usage", pct: bool = True) -> pd.DataFrame:
        """Return the percentage of the rows that use each predictor, or its share of the splits."""
        is_usage = validate_choice(metric, "metric", ("usage", "splits")) == "usage"
        is_share = validate_bool(pct, "pct") and not is_usage
        scores: dict[int, Any] = self.usage if is_usage else self.count_tests()
        names = [*self.encoding.names, *["case weight"] * self.caseWeights]  # R lists that too
        order = [*scores, *(j for j in range(len(names)) if j not in scores)]
        values = np.array([scores.get(j, 0) for j in order], float)
        if is_share and scores:
            values = values / values.sum() * 100
        return pd.DataFrame({"Overall": values}, [names[j] for j in order])

    def summary(self) -> C50Summary:
        """Return the classifiers, their training errors and the usage of the predictors."""
        return C50Summary(f"{self._format_call()}{self.output}{self.format_notes()}")

    def _format_call(self) -> str:
        return f"\nCall:\n{_wrap_text(self.direct_call or self.call)}\n\n"

    def _format_size(self) -> str:
        sizes, used = self.size, len(self.members)
        if self.requested_trials == 1:
            return f"{'Number of Rules' if self.rbm else 'Tree size'}: {sizes[0]} \n"
        text = f"Number of boosting iterations: {self.requested_trials} "
        if used != self.requested_trials:
            text += f"requested;  {used} used due to early stopping"
        if not sizes:
            return f"{text}\n"
        mean = format_number(round_to_digits(sum(sizes) / len(sizes), 1))
        return f"{text}\nAverage {'number of rules' if self.rbm else 'tree size'}: {mean} \n"

    def _list_options(self) -> list[str]:
        control = self.control
        percentage = as_text(round_to_digits(100 * control["sample"], 1))
        is_listed_by_text = {
            "attempt to group attributes": control["subset"],
            "winnowing": control["winnow"],
            "no global pruning": control["noGlobalPruning"],
            f"confidence level: {as_text(control['CF'])}": control["CF"] != 0.25,
            f"minimum number of cases: {control['minCases']}": control["minCases"] != 2,
            "fuzzy thresholds": control["fuzzyThreshold"],
            f"{control['bands']} utility bands": control["bands"],
            "early stopping for boosting": self.requested_trials > 1
            and not control["earlyStopping"],
            f"{percentage}% sub-sampling": control["sample"],
        }
        return [text for text, is_listed in is_listed_by_text.items() if is_listed]

    def __str__(self) -> str:
        lines = [
            self._format_call() + ("Rule-Based Model" if self.rbm else "Classification Tree"),
            f"Number of samples: {self.dims[0]} \nNumber of predictors: {self.dims[1]} \n",
            self._format_size(),
        ]
        if options := self._list_options():
            lines.append(_wrap_text(f"Non-standard options: {', '.join(options)}") + "\n")
        if (costs := self.costMatrix) is not None and get_effective_costs(
            self.cost_values
        ) is not None:
            lines += ["Cost Matrix:", format_frame(costs)]
        return "\n".join(lines) + self.format_notes()


def _wrap_text(text: str) -> str:
    """Break long lines before the second last space that fits, as C50's printouts do."""
    lines = [text]
    while len(lines[-1]) > CONSOLE_WIDTH and lines[-1].count(" ", 1, CONSOLE_WIDTH) > 1:
        end = len(lines[-1][:CONSOLE_WIDTH].rsplit(" ", 2)[0])
        lines[-1:] = lines[-1][:end], lines[-1][end:]
    return "\n".join(lines)
