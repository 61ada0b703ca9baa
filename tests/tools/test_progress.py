"""What a front end that joins during a command gets of its output."""

from actors.broadcast import Broadcast
from actors.events import ToolProgress
from actors.tool_executor import KEPT_PROGRESS, _Progress


def test_a_watcher_gets_it_all_and_a_late_one_the_end():
    events, lines = Broadcast(), [f"{n:99}\n" for n in range(5_000)]
    with events.watch(patient=True) as watch:
        _Progress("other", events).post("kept")
        flood = _Progress("flood", events)
        for line in lines:
            flood.post(line)
        assert [event.text for event in watch.take()] == ["kept", *lines]
    other, *rest = events.unfinished
    late = "".join(event.text for event in rest)
    assert other == ToolProgress("other", "kept") and "".join(lines).endswith(late)
    assert KEPT_PROGRESS <= len(late) <= 2 * KEPT_PROGRESS
