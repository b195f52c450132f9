"""The checksums that identify a nested run, in the current checkpoint format and in older ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from caretpy.engine.checkpoint import DATA, RESAMPLES, SETTINGS, Key
from caretpy.nested.workflow import Workflow
from caretpy.rcompat.stream import Stream
from caretpy.serialization.fingerprints import compute_fingerprint
from caretpy.serialization.legacy_fingerprints import compute_legacy_fingerprint
from caretpy.tuning.checkpoint_keys import (
    compute_data_checksum,
    describe_encoding,
    get_formula,
    reset_display_options,
    sort_dots,
)
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.validation import TrainArguments


@dataclass(frozen=True, eq=False)
class NestedRun:
    """The inputs that determine a nested run's results.

    `outer_control` includes its resamples and seeds. `start` is the stream before they were drawn.
    """

    workflows: Sequence[Workflow]
    outer_control: TrainControl
    start: Stream

    def compute_key(self) -> Key:
        """Return the current format's key. Raise TypeError if a setting cannot be hashed."""
        checksums = {id(data): compute_data_checksum(data) for data in self._list_datasets()}
        settings = [
            [describe_encoding(workflow.data), compute_fingerprint(sort_dots(call), "arguments")]
            for workflow, call in zip(self.workflows, self._list_calls(), strict=True)
        ]
        outer_checksum = compute_fingerprint(self._get_outer_settings(), "outerControl")
        return {
            DATA: compute_fingerprint(
                [checksums[id(workflow.data)] for workflow in self.workflows]
            ),
            SETTINGS: compute_fingerprint(
                [settings, outer_checksum, self.start.emulation, self.start.sample_kind]
            ),
            RESAMPLES: compute_fingerprint(self._get_random_draws()),
        }

    def compute_legacy_key(self, version: int) -> Key:
        """Return the key that format `version`, 1 or 2, gave this run. This must never change."""
        data_checksums = [
            compute_legacy_fingerprint([data.x, data.y, data.weights, get_formula(data)], 2)
            for data in self._list_datasets()
        ]
        generator = self.start.emulation, self.start.sample_kind
        parts = {
            DATA: data_checksums,
            SETTINGS: [self._list_calls(), self._get_outer_settings(), *generator],
            RESAMPLES: self._get_random_draws(),
        }
        return {name: compute_legacy_fingerprint(value, version) for name, value in parts.items()}

    def _list_datasets(self) -> list[Dataset]:
        return list({id(workflow.data): workflow.data for workflow in self.workflows}.values())

    def _list_calls(self) -> list[TrainArguments]:
        return [
            replace(
                workflow.call, trControl=reset_display_options(workflow.call.trControl), seed=None
            )
            for workflow in self.workflows
        ]

    def _get_outer_settings(self) -> TrainControl:
        return replace(
            reset_display_options(self.outer_control), index=None, indexOut=None, seeds=None
        )

    def _get_random_draws(self) -> tuple[Any, ...]:
        control = self.outer_control
        permutations = [workflow.permutation for workflow in self.workflows]
        return control.index, control.indexOut, control.seeds or self.start.state, permutations
