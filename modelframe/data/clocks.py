"""Time zones: between instants, which count seconds since 1970 in UTC, and what a wall clock shows."""

from __future__ import annotations

import datetime
import re
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ...errors import DataError
from ...numerics.arrays import Floats

NAIVE, UNNAMED = "naive", "unnamed"


class Clock(str):
    """The unit "datetime", with the zone of its column. The plain string is in UTC, and suits any zone."""

    zone: str

    @classmethod
    def of(cls, zone: str) -> Clock:
        clock = cls("datetime")
        clock.zone = zone
        return clock


def zone_of(unit: str | None) -> str | None:
    return unit.zone if isinstance(unit, Clock) else None


def zone_name(zone: datetime.tzinfo | str | None) -> str:
    """One that can be saved, from the zone of any library."""
    if zone is None or isinstance(zone, str):
        return zone or NAIVE
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is not None:
        return datetime.time(tzinfo=datetime.timezone(offset)).isoformat().removeprefix("00:00:00")
    return match[1] if (match := re.search(r"zoneinfo/([\w/+-]+)", repr(zone))) else UNNAMED


def require_comparable(first: str | None, second: str | None) -> None:
    zones = {zone_of(first), zone_of(second)} - {None}
    if NAIVE in zones and len(zones) > 1:
        raise DataError(
            "times with a time zone and times without one cannot be mixed, since the latter may be local or UTC; "
            "give both a zone, as with tz_localize(), or neither"
        )


def _rules(unit: str | None) -> datetime.tzinfo | None:
    """None where the clock shows UTC."""
    zone = zone_of(unit)
    if zone is None or zone in (NAIVE, "UTC", "+00:00"):
        return None
    if zone == UNNAMED:
        raise DataError("its times have no one named time zone; give them one, as with tz_convert()")
    try:
        return datetime.time.fromisoformat("00:00" + zone).tzinfo if zone[0] in "+-" else ZoneInfo(zone)
    except (ValueError, LookupError, OSError):
        raise DataError(f"the time zone {zone!r} is unknown") from None


def wall_seconds(instants: Floats, unit: str | None) -> Floats:
    if (rules := _rules(unit)) is None:
        return instants
    times = _index(instants)
    return _shifted(instants, times.tz_localize("UTC").tz_convert(rules).tz_localize(None) - times)


def instants_at(wall: Floats, unit: str | None) -> Floats:
    if (rules := _rules(unit)) is None:
        return wall
    times = _index(wall)
    zoned = times.tz_localize(rules, ambiguous="NaT", nonexistent="NaT")
    if (unclear := np.logical_and(zoned.isna(), times.notna())).any():
        raise DataError(f"clocks in {rules} skip or repeat {times[unclear][0]}; give its offset from UTC")
    return _shifted(wall, zoned.tz_convert(None) - times)


def _index(seconds: Floats) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.floor(seconds).reshape(-1).astype("M8[s]"))


def _shifted(seconds: Floats, shifts: pd.TimedeltaIndex) -> Floats:
    return np.asarray(seconds + shifts.total_seconds().to_numpy().reshape(np.shape(seconds)))


def moment_label(instant: float, unit: str | None) -> str:
    moment = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=instant)
    if zone_of(unit) != UNNAMED and (rules := _rules(unit)):
        moment = moment.astimezone(rules)
    # When clocks go back, only the offset tells the second half past two from the first.
    return str(moment if moment.fold else moment.replace(tzinfo=None)).removesuffix(" 00:00:00")
