"""The result of `verify`, and its text, HTML, Markdown and JSON formats."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pandas as pd

from caretpy.parity.comparison import Check
from caretpy.rcompat.printing import RPrintMixin, format_html_report, format_text_report
from caretpy.serialization.atomic import open_atomic_write

COMPARED_UNDER = "compared under caret"
"""The key in `Verification.versions` of the caret version whose numbers were expected."""


@dataclass(frozen=True, eq=False, repr=False)
class Verification(RPrintMixin):
    """Pass or fail for each stage, in the order in which the stages happen.

    `versions` covers Python and R. `differences` lists the deliberate deviations that applied.
    `notes` say what was compared, if not the stored result, and name likely causes of a failure.
    """

    subject: str
    checks: list[Check]
    versions: dict[str, str]
    differences: list[str]
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def firstDivergence(self) -> str | None:
        """The earliest failed stage. Later failures may be consequences of it."""
        return next((check.stage for check in self.checks if not check.passed), None)

    @property
    def stages(self) -> pd.DataFrame:
        """A row for each check. A difference is infinite where shapes or labels differ."""
        table = pd.DataFrame(asdict(check) | {"passed": check.passed} for check in self.checks)
        return table[["run", "stage", "passed", "difference", "tolerance"]]

    def _build_sections(self) -> list[str | pd.DataFrame]:
        status = "PASSED" if self.passed else f"FAILED, first at: {self.firstDivergence}"
        stages = self.stages
        formatted_stages = stages.drop(columns="passed").assign(
            difference=stages["difference"].map("{:.1g}".format),
            tolerance=stages["tolerance"].map("{:g}".format),
            result=stages["passed"].map({True: "pass", False: "FAIL"}),
        )
        notes = [*self.notes, *(f"Deliberate difference: {text}" for text in self.differences)]
        versions = dict(self.versions)
        if caret_version := versions.pop(COMPARED_UNDER, None):
            notes.insert(0, f"Compared under caret {caret_version}.")
        footer = ", ".join(f"{name} {version}" for name, version in versions.items())
        return [
            f"Verification of {self.subject} against R: {status}",
            formatted_stages,
            *notes,
            footer,
        ]

    def __str__(self) -> str:
        heading, table, *details = self._build_sections()
        assert isinstance(table, pd.DataFrame)
        # R's table layout would wrap, so pandas formats the table.
        return format_text_report(heading, table.to_string(index=False), *details)

    def _repr_html_(self) -> str:
        return format_html_report(*self._build_sections())

    def to_markdown(self) -> str:
        return "# " + "\n\n".join(map(_format_markdown, self._build_sections())) + "\n"

    def to_json(self) -> str:
        """Return the report as JSON, in which an infinite difference is null."""
        stages = [
            asdict(check)
            | {"passed": check.passed}
            | ({} if math.isfinite(check.difference) else {"difference": None})
            for check in self.checks
        ]
        status = {
            "subject": self.subject,
            "passed": self.passed,
            "firstDivergence": self.firstDivergence,
        }
        details = {
            "stages": stages,
            "differences": self.differences,
            "notes": self.notes,
            "versions": self.versions,
        }
        return json.dumps(status | details, indent=2)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a ``.md`` or a ``.json`` file."""
        writers = {".md": self.to_markdown, ".json": self.to_json}
        if (suffix := Path(path).suffix.lower()) not in writers:
            raise ValueError(f"`path` must end in .md or .json, not {path}.")
        with open_atomic_write(Path(path)) as file:
            file.write(writers[suffix]().encode())


def merge_verifications(subject: str, parts: Mapping[str, Verification]) -> Verification:
    """Return one report of all `parts`, whose runs and notes are prefixed with their keys."""
    return Verification(
        subject,
        [
            replace(check, run=f"{label}: {check.run}")
            for label, part in parts.items()
            for check in part.checks
        ],
        {name: version for part in parts.values() for name, version in part.versions.items()},
        list(dict.fromkeys(text for part in parts.values() for text in part.differences)),
        [f"{label}: {note}" for label, part in parts.items() for note in part.notes],
    )


def _format_markdown(part: str | pd.DataFrame) -> str:
    if isinstance(part, str):
        return _escape_markdown(part)
    rows = [list(part), ["---"] * part.shape[1], *part.to_numpy().tolist()]
    return "\n".join("| " + " | ".join(map(_escape_markdown, row)) + " |" for row in rows)


def _escape_markdown(text: str) -> str:
    return "".join(
        "\\" + character if character in "\\`*_[]<>|&" else character
        for character in " ".join(text.split())
    )
