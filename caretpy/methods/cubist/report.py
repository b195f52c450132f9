"""The C core's report, with the user's names and labels in place of their aliases."""

import re
from collections.abc import Mapping

_ALIAS = re.compile(r"\b(?:y|x\d+(?:v\d+)?)\b")
_EQUATION = re.compile(r"^\ty = .*(?:\n\t +[+-] .*)*", re.MULTILINE)
_SUBSET = re.compile(r"^\t(x\d+) in \{([^}]*)\}", re.MULTILINE)
_EQUATION_WIDTH, _SUBSET_WIDTH, _TAB_WIDTH = 72, 80, 8


def format_report(report: str, labels: Mapping[str, str], strip_time_stamps: bool) -> str:
    """Return the report that R shows. `labels` maps each alias to its text.

    The core wrapped its lines for the aliases, so they are wrapped again for the labels.
    """

    def substitute_labels(text: str) -> str:
        return _ALIAS.sub(lambda match: labels[match[0]], text)

    def measure_width(text: str) -> int:
        return len(substitute_labels(text).encode(errors="replace"))

    def wrap_equation(match: re.Match[str]) -> str:
        text, *terms = re.split(r"(?= [+-] )", " ".join(match[0].split()))
        indent, width = measure_width("y ="), measure_width(text)
        for term in terms:
            if width + measure_width(term) > _EQUATION_WIDTH:
                text, width = f"{text}\n\t{' ' * indent}", indent
            text, width = text + term, width + measure_width(term)
        return f"\t{text}"

    def wrap_subset(match: re.Match[str]) -> str:
        first, *others = match[2].replace(",", " ").split()
        prefix = f"{match[1]} in {{"
        indent = _TAB_WIDTH + measure_width(prefix)
        text, width = prefix + first, indent + measure_width(first)
        for level in others:
            if width + 2 + measure_width(level) >= _SUBSET_WIDTH:
                text, width = f"{text},\n{' ' * indent}{level}", indent + measure_width(level)
            else:
                text, width = f"{text}, {level}", width + 2 + measure_width(level)
        return f"\t{text}}}"

    report = re.sub(r"attributes\)\n", "attributes) from undefined.data\n", report, count=1)
    if strip_time_stamps:
        report = re.sub(r"(?<=Edition\]).*", "", report, count=1)
        report = report.rpartition("Time:")[0].rstrip("\n")
    return substitute_labels(_SUBSET.sub(wrap_subset, _EQUATION.sub(wrap_equation, report)))
