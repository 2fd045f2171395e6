"""Thread partitioning and stage timings."""

import time

import numpy as np
import pytest

from figureground.runtime.cores import limit_threads
from figureground.runtime.threads import map_row_ranges
from figureground.runtime.timing import collect_stage_timings, time_stage


def test_repeated_stage_accumulates_its_time():
    with collect_stage_timings() as timings:
        for _ in range(3):
            with time_stage("read"):
                time.sleep(0.02)
    assert timings["read"] > 0.059


@pytest.mark.parametrize("thread_count", [1, 2, 7])
@pytest.mark.parametrize("row_count", [1, 3, 1000])
def test_row_ranges_cover_every_row_once(thread_count, row_count):
    lengths = np.random.default_rng(row_count).integers(0, 100, row_count) ** 3
    for row_offsets in (None, np.append(0, lengths.cumsum())):
        with limit_threads(thread_count):
            ranges = map_row_ranges(range, row_count, 10**7, row_offsets=row_offsets)
        assert len(ranges) == min(thread_count, row_count)
        assert [row for rows in ranges for row in rows] == list(range(row_count))
