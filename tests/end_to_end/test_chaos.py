"""What the chaos benchmark puts down to asynchronous replication."""

from tests.support.chaos import Asked, judge

FAILOVER = [(10, 12)]


def test_only_what_a_dropped_write_can_cause_is_excused():
    asked = [Asked(1, True, 11), Asked(2, False, 13), Asked(3, True, 14), Asked(4, False, 15)]
    assert [excused for *_, excused in judge(asked, [], FAILOVER)] == [True, True, False, False]
    assert not any(excused for *_, excused in judge(asked, []))
    assert list(judge(asked, [(1, 11), (2, 13), (1, 14), (4, 15), (3, 16), (4, 17)], FAILOVER)) == [
        ("doubled", 1, True),
        ("out of order", 3, False),
        ("doubled", 4, False),
    ]
