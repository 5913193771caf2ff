from agent.core.table import Heading, ResultTable
from bot.presentation.grid import extent, grid_of


def table(names, *rows):
    return ResultTable(headings=tuple(Heading(name=name) for name in names.split()), rows=rows)


SALES = table(
    "region year sales",
    *[("EMEA", 2025, 5), ("EMEA", 2024, 1200), ("US", 2024, 7), ("US", 2025, None), (None, 2024, 3), ("APAC", 2025, 9)],
)


def test_a_figure_by_two_dimensions_is_a_cross_table():
    grid = grid_of(SALES, 20, 8, 200)
    assert grid.headings == ["Region", "2024", "2025"]
    assert grid.rows == [["EMEA", "1,200", "5"], ["US", "7", "—"], ["—", "3", "—"], ["APAC", "—", "9"]]
    assert extent(SALES, grid) == "Sales by region (down) and year (across)"


def test_cohorts_keep_their_sizes_and_say_what_did_not_fit():
    rows = [(f"2024-{at:02}", 50 + at, age, 50 - age) for at in range(1, 13) for age in range(13 - at)]
    cohorts = table("cohort size age kept", *rows)
    grid = grid_of(cohorts, 10, 8, 200)
    assert grid.headings == ["Cohort", "Size", *"012345"]
    assert grid.rows[0] == ["2024-01", "51", "50", "49", "48", "47", "46", "45"]
    assert extent(cohorts, grid).endswith("first 10 of 12 rows, first 8 of 14 columns")


def test_a_ranking_a_cut_result_and_a_sparse_one_stay_as_they_are():
    ranking = table(
        "shop item n", *((shop, item, 9 - at) for at, (shop, item) in enumerate(zip("abcabc", "xyxyxy", strict=True)))
    )
    sparse = table("city country n", *((f"city {at // 2}", f"land {at % 5}", at % 3) for at in range(8)))
    for result in (ranking, sparse, SALES.model_copy(update={"truncated": True})):
        assert len(grid_of(result, 20, 8, 200).rows) == len(result.rows)
