"""R's dates, times and durations as pandas arrays, to the microsecond."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from caretpy.runtime.arrays import FloatArray

SECONDS_PER_UNIT = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 7 * 86400}
_MAX_SECONDS = 9e12  # int64 microseconds overflow above this
_MAX_MONTHS = 3e6


def convert_durations(seconds: FloatArray) -> Any:
    """Return `seconds` as durations; missing if not finite or out of range."""
    microseconds = np.where(abs(seconds) < _MAX_SECONDS, seconds, np.nan) * 1e6
    return pd.array(np.round(microseconds).astype("timedelta64[us]"))


def convert_naive_times(seconds: FloatArray) -> Any:
    """Return `seconds` since 1970 as times with no zone."""
    return pd.array(np.datetime64(0, "us") + convert_durations(seconds).to_numpy())


def convert_posixct(seconds: FloatArray, zone_name: str | None) -> Any:
    """Return ``POSIXct`` values, in UTC unless `zone_name` is a known zone."""
    return (
        convert_naive_times(seconds).tz_localize("UTC").tz_convert(_find_zone(zone_name) or "UTC")
    )


def convert_posixlt(fields: Mapping[str, FloatArray], zone_name: str | None) -> Any:
    """Return ``POSIXlt`` values. With neither a known zone nor UTC offsets, they have no zone.

    As in R, short `fields` are recycled, and values out of range carry over.
    """
    length = max(map(len, fields.values()))
    fields = {name: np.resize(values, length) for name, values in fields.items()}
    months = 12 * (fields["year"] - 70) + fields["mon"]
    in_range = abs(months) < _MAX_MONTHS
    month_starts = np.where(in_range, months, 0).astype("datetime64[M]").astype("datetime64[D]")
    days = np.where(in_range, month_starts.astype(np.int64), np.nan) + fields["mday"] - 1
    seconds = _sum_seconds(days, fields["hour"], fields["min"], fields["sec"])
    if zone := _find_zone(zone_name):
        is_dst = fields["isdst"] != 0
        return convert_naive_times(seconds).tz_localize(zone, is_dst, pd.Timedelta(hours=1))
    utc_seconds = seconds - fields.get("gmtoff", np.nan)
    if np.array_equal(np.isnan(utc_seconds), np.isnan(seconds)):
        return convert_posixct(utc_seconds, None)
    return convert_naive_times(seconds)


def convert_periods(seconds: FloatArray, slots: Mapping[str, FloatArray]) -> Any:
    """Return lubridate's periods as durations, or as date offsets if any has months or years."""
    durations = convert_durations(
        _sum_seconds(slots["day"], slots["hour"], slots["minute"], seconds)
    )
    month_counts = 12 * slots["year"] + slots["month"]
    if not np.nan_to_num(month_counts).any():
        return durations
    offsets = (
        None
        if pd.isna(duration) or np.isnan(month_count)
        else pd.DateOffset(
            months=int(month_count),
            days=duration.days,
            seconds=duration.seconds,
            microseconds=duration.microseconds,
        )
        for month_count, duration in zip(month_counts, durations, strict=True)
    )
    return np.fromiter(offsets, object)


def _sum_seconds(
    days: FloatArray, hours: FloatArray, minutes: FloatArray, seconds: FloatArray
) -> FloatArray:
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _find_zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name or "")
    except LookupError, OSError, ValueError:
        return None
