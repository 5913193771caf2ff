from datetime import date, timedelta

import numpy as np
import pytest

from agent.analysis.series.forecast import forecast
from agent.analysis.series.series import Series, TooLittleHistory, series_of
from agent.analysis.series.unusual import latest, search
from agent.calendar.calendar import Calendar
from agent.calendar.units import shifted
from agent.core.errors import BadQuery

TODAY = Calendar(date(2026, 12, 16))


def months(values, last=date(2026, 11, 1)):
    return [(shifted(last, at + 1 - len(values), "month"), value) for at, value in enumerate(values)]


def days(values, last=date(2026, 12, 15)):
    return Series("day", [last - timedelta(len(values) - 1 - at) for at in range(len(values))], np.array(values, float))


def test_only_whole_periods_are_history():
    series = series_of(months([2, 10, 11, 12, 13, 14, 6, 99], last=date(2027, 1, 1))[::-1], "flow", TODAY)
    assert (series.grain, list(series.values), series.so_far) == ("month", [10, 11, 12, 13, 14], 6)
    assert series.notes == (
        "I left out 1 month dated in the future.",
        "December 2026 is not complete, so it is not counted as history.",
    )


def test_what_a_late_source_lacks_is_not_history():
    series = series_of(months([10, 11, 12, 9]), "flow", TODAY, complete_before=date(2026, 11, 20))
    assert (list(series.values), series.so_far) == ([10, 11, 12], 9)


@pytest.mark.parametrize(("measure", "filled"), [("flow", 0), ("balance", 20), ("rate", 20)])
def test_a_gap_is_nothing_in_a_flow_and_unknown_otherwise(measure, filled):
    series = series_of([("2026-08", 10), ("2026-09", None), ("2026-10", 30), ("2026-11", 30)], measure, TODAY)
    assert list(series.values) == [10, filled, 30, 30] and "1 month with no figure" in series.notes[0]


@pytest.mark.parametrize("rows", [[("EMEA", 1)], [("2026-01", 1, 2)], [("2026-01", 1)] * 3, [("2026-01", "one")]])
def test_other_shapes_go_back_to_the_writer(rows):
    with pytest.raises(BadQuery, match="two columns"):
        series_of(rows, "flow", TODAY)


@pytest.mark.parametrize(("count", "steps", "says"), [(11, 1, "11 whole months"), (12, 12, "at most 7")])
def test_too_little_history_is_a_no(count, steps, says):
    with pytest.raises(TooLittleHistory, match=says):
        forecast(series_of(months([5] * count), "flow", TODAY), steps)


def test_a_forecast_follows_the_season_and_a_totals_errors_cancel():
    truth = np.array([100 + 60 * (at % 12 == 1) for at in range(54)], float)
    found = forecast(series_of(months(truth[:48] + np.random.default_rng(0).normal(0, 3, 48)), "flow", TODAY), 6)
    assert found.seasonal and abs(found.path - truth[48:]).max() < 8 and found.error < found.naive_error
    total = found.total(0, 5)
    assert total.low < truth[48:].sum() < total.high < sum(found.at(at).high for at in range(6))


def test_what_was_never_negative_is_not_forecast_so():
    assert forecast(series_of(months(range(120, 0, -10)), "balance", TODAY), 6).at(5).low == 0


def test_a_balance_starts_from_todays_level():
    rows = months([*range(100, 114), 200], last=date(2026, 12, 1))
    assert 200 <= forecast(series_of(rows, "balance", TODAY), 1).at(0).middle < 202


def business(count):
    return 1000 + np.arange(count) - 300 * (np.arange(count) % 7 > 4) + np.random.default_rng(1).normal(0, 20, count)


def test_only_planted_days_are_marked():
    values = business(200)
    values[[150, 199]] += [150, -150]
    assert [at for at, point in enumerate(search(days(values), 0, 199).points) if point.is_unusual] == [150, 199]


def test_a_jump_in_the_level_is_not_taken_for_a_trend():
    series = days(business(300) + 110 * (np.arange(300) >= 280))
    found = search(series, 200, 299)
    assert found.step == (series.starts[280], True)
    assert {at for at, point in enumerate(found.points, start=200) if point.is_unusual} & set(range(280, 287))
    assert not latest(series).is_unusual


def test_a_monthly_billing_run_is_expected():
    series = days(business(150))
    series.values[[day.day == 15 for day in series.starts]] += 900
    assert not latest(series).is_unusual


def test_a_fixed_holiday_is_not_expected_on_its_old_weekday():
    series = days(business(1100), last=date(2026, 12, 23))
    series.values[[day.month == 12 and day.day in (24, 25, 26) for day in series.starts]] /= 2
    assert not latest(series).is_unusual


def test_a_holiday_that_earlier_years_had_is_not_unusual():
    series = days(business(800), last=date(2026, 11, 26))
    series.values[-1] /= 2
    assert latest(series).is_unusual
    series.values[[series.starts.index(day) for day in (date(2025, 11, 27), date(2024, 11, 28))]] /= 2
    assert not latest(series).is_unusual


@pytest.mark.parametrize(
    ("values", "unusual"),
    [
        ([0] * 40, False),
        ([7.5] * 40, False),
        ([0] * 39 + [1], False),
        ([5] * 39 + [0], True),
        ([3.5] * 39 + [-1], True),
    ],
)
def test_a_figure_that_never_moved(values, unusual):
    assert latest(days(values)).is_unusual is unusual
