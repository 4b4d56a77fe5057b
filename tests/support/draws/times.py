"""Dates, and the ways in which people encode them."""

import datetime
import itertools
from fractions import Fraction

import cftime
import numpy as np

from support.draws.truth import Variable

# The names that CF lists, and then the spellings that models write.
CALENDARS = {
    "standard": (["standard", "gregorian", None], ["Gregorian", "GREGORIAN"]),
    "proleptic_gregorian": (["proleptic_gregorian"], ["PROLEPTIC_GREGORIAN"]),
    "julian": (["julian"], ["JULIAN"]),
    "noleap": (["noleap", "365_day"], ["no_leap", "NOLEAP", "365_days"]),
    "all_leap": (["all_leap", "366_day"], ["ALL_LEAP"]),
    "360_day": (["360_day"], ["360", "360_days"]),
}
SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
SECONDS |= {"milliseconds": Fraction(1, 10**3), "microseconds": Fraction(1, 10**6)}
SECONDS |= {"nanoseconds": Fraction(1, 10**9)}
NUMPY_UNITS = dict(zip(SECONDS, ["D", "h", "m", "s", "ms", "us", "ns"], strict=True))
SYMBOLS = {"milliseconds": "ms", "seconds": "s", "minutes": "min", "hours": "hr", "days": "d"}
EXACT_BITS = {"i8": 63, "f8": 53, "i4": 31, "f4": 24}

# Ways to write an epoch, with the hours by which their zone is ahead of UTC.
EPOCH_FORMS = {
    "%Y-%m-%d %H:%M:%S": 0,
    "%Y-%m-%dT%H:%M:%SZ": 0,
    "%Y-%m-%d %H:%M:%S.000000": 0,
    "%Y-%m-%dT%H:%M:%S+00:00": 0,
    "%Y-%m-%d %H:%M:%S UTC": 0,
    "%Y-%m-%d %H:%M:%S -05:30": -5.5,
    "%Y-%m-%dT%H:%M:%S+01:00": 1,
    "%Y-%m-%d %H:%M:%S.0 +10:00": 10,
}
MIDNIGHT_FORMS = ["%Y-%m-%d", "{0.year}-{0.month}-{0.day} 00:00:0.0"]


def numpy_time(values):
    """The arguments with which `Store.array` writes NumPy's times in v3."""
    unit, count = np.datetime_data(values.dtype)
    name = "numpy.datetime64" if values.dtype.kind == "M" else "numpy.timedelta64"
    settings = {"unit": unit, "scale_factor": count}
    return {"data_type": {"name": name, "configuration": settings}, "fill_value": "NaT"}


def draw_dates(draw, may_have_bounds=True):
    draw.calendar = draw.choose("calendar", [*CALENDARS, "standard", "proleptic_gregorian"])
    step = draw.choose("step", [1, 90, 3600, 6 * 3600, 86400, 31 * 86400])
    years = draw.choose("years", [(1890, 2100)] * 5 + [(2, 1500)])  # control runs count from 1
    year, month, day = (draw.random.randint(*ends) for ends in [years, (1, 12), (1, 28)])
    start = cftime.datetime(year, month, day, calendar=draw.calendar)
    draw.choices["start"] = str(start)
    edges = [start + datetime.timedelta(seconds=step * n) for n in range(draw.shape[0] + 1)]
    is_centred = step % 2 == 0 and draw.maybe("centred")
    draw.dates = [edge + datetime.timedelta(seconds=step // 2 * is_centred) for edge in edges[:-1]]
    if may_have_bounds and draw.choose("bounds", [False, True, True]):
        draw.bounds = [list(pair) for pair in itertools.pairwise(edges)]


def as_objects(draw, dates):
    """As they are in xarray: NumPy's times where those can hold them, and otherwise cftime's."""
    if draw.calendar in ("standard", "proleptic_gregorian") and draw.dates[0].year > 1700:
        return np.vectorize(cftime.datetime.isoformat)(dates).astype("M8[ns]")
    kinds = [cftime.DatetimeGregorian, cftime.DatetimeProlepticGregorian, cftime.DatetimeJulian]
    kinds += [cftime.DatetimeNoLeap, cftime.DatetimeAllLeap, cftime.Datetime360Day]
    kind = dict(zip(CALENDARS, kinds, strict=True))[draw.calendar]
    return np.vectorize(lambda date: kind(*date.timetuple()[:6]))(dates)


def add_times_as_objects(draw, may_have_bounds=True):
    draw_dates(draw, may_have_bounds)
    about = {"bounds": "edges"} if draw.bounds else {}
    draw.coordinates["time"] = Variable(["time"], as_objects(draw, draw.dates), about)
    if draw.bounds:
        draw.coordinates["edges"] = Variable(["time", "side"], as_objects(draw, draw.bounds), {})


def add_times(draw, types=("i8", "i8", "f8", "i4", "f4", "M8"), is_tidy=False):
    """Encoded in one of the types. Tidy units and calendars are those that cftime decodes."""
    draw_dates(draw)
    listed, customary = CALENDARS[draw.calendar]
    calendar = draw.choose("calendar's name", listed * 2 + ([] if is_tidy else customary))

    def encoding(name, dates):
        encode, units = draw_encoding(draw, name, dates, types, is_tidy)
        about = {"units": units, "calendar": calendar} if units else {}
        return encode, {key: text for key, text in about.items() if text}

    edges = list(np.ravel(draw.bounds or []))
    has_own_units = draw.bounds and draw.maybe("bounds have units")
    encode, about = encoding("time", draw.dates + ([] if has_own_units else edges))
    link = {"bounds": "edges"} if draw.bounds else {}
    draw.coordinates["time"] = Variable(["time"], encode(draw.dates), about | link)
    if draw.bounds:
        encode, about = encoding("edges", edges) if has_own_units else (encode, {})
        draw.coordinates["edges"] = Variable(["time", "side"], encode(draw.bounds), about)


def draw_encoding(draw, name, dates, types, is_tidy):
    """Returns a function that encodes the dates exactly, and its units. NumPy's have none."""
    is_numpy = (
        "M8" in types and draw.calendar == "proleptic_gregorian" and draw.maybe(f"{name} numpy")
    )
    year = 1970 if is_numpy else draw.choose(f"{name} epoch", [1970, 1900, 2000, 1, 1, None, None])
    epoch = cftime.datetime(year, 1, 1, calendar=draw.calendar) if year else dates[0]

    def count(date, unit):
        return Fraction((date - epoch) // datetime.timedelta(seconds=1)) / SECONDS[unit]

    def is_exact(unit, dtype):
        parts = 4 if dtype[0] == "f" else 1  # reals also hold quarters, such as noon in days
        counts = [count(date, unit) * parts for date in dates]
        return all(n.denominator == 1 and abs(n) < 2 ** EXACT_BITS[dtype] for n in counts)

    units = list(SECONDS)[: 4 if is_tidy else None]
    types = ["i8"] if is_numpy else [dtype for dtype in types if dtype != "M8"]
    unit = draw.choose(f"{name} unit", [u for u in units if any(is_exact(u, t) for t in types)])
    dtype = draw.choose(f"{name} type", [dtype for dtype in types if is_exact(unit, dtype)])

    def encode(values):
        number = float if dtype[0] == "f" else int
        counts = np.vectorize(lambda date: number(count(date, unit)), [dtype])(values)
        return counts.astype(f"M8[{NUMPY_UNITS[unit]}]") if is_numpy else counts

    return encode, None if is_numpy else spell_units(draw, name, unit, epoch, is_tidy)


def spell_units(draw, name, unit, epoch, is_tidy):
    spellings = [unit, unit, unit.title(), unit[:-1]] + [SYMBOLS.get(unit, unit)] * (not is_tidy)
    forms = [form for form, hours in EPOCH_FORMS.items() if hours >= 0 or epoch.year > 1]
    is_midnight = epoch.hour == epoch.minute == epoch.second == 0
    form = draw.random.choice(forms + MIDNIGHT_FORMS * 2 * is_midnight)
    local = epoch + datetime.timedelta(hours=EPOCH_FORMS.get(form, 0))
    text = local.strftime(form.format(local))
    return draw.choose(f"{name} units", [f"{spelling} since {text}" for spelling in spellings])
