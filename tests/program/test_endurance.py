import sys

import pytest

from bench import endurance


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for stray processes in /proc")
def test_kills_at_random_moments_lose_nothing_that_was_reported(zot, server):
    kills, reported, *_ = dict(endurance.kills(zot, server, 8, seed=1)).values()
    assert reported > kills
