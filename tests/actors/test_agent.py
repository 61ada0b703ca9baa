"""The queue, steering, abort, watchers and limits."""

import pytest
import trio

from actors import events as e
from actors.broadcast import DROP_AT, FellBehind
from actors.commands import Abort, Clear, Prompt, Rewind, SetModel, Withdraw
from actors.failures import Refused
from actors.limits import STOP_AFTER, WARN_AFTER, Limits
from actors.messages import Message, Text, ToolResult, Usage
from actors.ports import Signed, Stopped
from tests.support.stage import MemoryJournal, ScriptedModel, calls, costing, look, on_stage, says, work


def texts(messages):
    return [message.text for message in messages if message.text]


async def test_a_turn_with_a_tool_reports_in_order(autojump_clock):
    async with on_stage(ScriptedModel(calls(work("a")), says("over"))) as stage:
        await stage.run()
    assert [type(event).__name__ for event in stage.events] == [
        *("Started", "UserMessage", "StepStarted", "ReplyStarted", "CallStarted", "CallDelta", "CallEnded"),
        *("Spent", "AssistantMessage", "ReplyEnded", "ToolStarted", "ToolProgress", "ToolFinished"),
        *("StepStarted", "ReplyStarted", "TextDelta", "Spent", "AssistantMessage", "ReplyEnded", "Done"),
    ]


async def test_prompts_run_in_order_and_can_be_withdrawn(autojump_clock):
    prompts = [Prompt(text) for text in "abcd"]
    async with on_stage(ScriptedModel([5, *says("slow")])) as stage:
        for prompt in prompts:
            await stage.send(prompt)
        await stage.send(Withdraw(prompts[2].id))
        with pytest.raises(Refused, match="not waiting"):
            await stage.send(Withdraw(prompts[0].id))
        with pytest.raises(Refused, match="running or waiting"):
            await stage.send(prompts[1])
        await stage.settle()
        assert texts(stage.messages) == ["a", "slow", "b", "done", "d", "done"]
        assert stage.messages[0].meta["id"] == prompts[0].id
    assert stage.seen(e.Withdrawn) == [e.Withdrawn(prompts[2])]


async def test_steering_arrives_after_the_tool_step_and_before_queued_prompts(autojump_clock):
    model = ScriptedModel(calls(work("a", 5), work("b", 5)))
    async with on_stage(model) as stage:
        await stage.send(Prompt("task"))
        await trio.sleep(1)
        await stage.send(Prompt("later"))
        await stage.send(Prompt("turn left", steer=True))
        await stage.settle()
    assert [message.role for message in model.requests[1].messages] == ["user", "assistant", "tool", "user"]
    assert texts(model.requests[1].messages) == ["task", "turn left"]
    assert len(stage.seen(e.Done)) == 2


async def test_steering_during_the_last_reply_prolongs_the_turn(autojump_clock):
    async with on_stage(ScriptedModel([5, *says("first")])) as stage:
        await stage.send(Prompt("task"))
        await stage.run(Prompt("also", steer=True))
        assert texts(stage.messages) == ["task", "first", "also", "done"]
    assert len(stage.seen(e.Done)) == 1


async def test_abort_hands_steering_back_but_queued_prompts_still_run(autojump_clock):
    steer = Prompt("left", steer=True)
    async with on_stage(ScriptedModel([50])) as stage:
        for command in Prompt("a"), steer, Prompt("b"):
            await stage.send(command)
        await trio.sleep(1)
        await stage.run(Abort())
    assert stage.seen(e.Withdrawn) == [e.Withdrawn(steer)]
    assert [done.reason for done in stage.seen(e.Done)] == ["aborted", "end"]


async def test_abort_mid_stream_keeps_text_and_cost_but_no_call(autojump_clock):
    half = [e.ReplyStarted(), Usage(50, 1, cost=0.5), e.TextDelta("half"), e.CallStarted("c", "work"), 15]
    async with on_stage(ScriptedModel(half)) as stage:
        await stage.send(Prompt("go"))
        await trio.sleep(1)
        done = await stage.run(Abort())
        assert stage.messages[-1].content == (Text("half"),)
    assert (done.reason, done.usage.cost, stage.log) == ("aborted", 0.5, [])


async def test_abort_in_a_tool_answers_every_call_and_starts_no_other(autojump_clock):
    async with on_stage(ScriptedModel(calls(work("a"), look("b", 99), look("c"), work("d")))) as stage:
        await stage.send(Prompt("go"))
        await trio.sleep(1)
        began = trio.current_time()
        await stage.run(Abort())
        assert trio.current_time() == began
        assert [result.is_error for result in stage.results] == [False, True, False, True]
        assert stage.results[1].text.startswith("so far") and stage.results[3].text.startswith("Not run")
    assert "+d" not in stage.log


async def test_abort_for_another_prompt_does_nothing(autojump_clock):
    async with on_stage(ScriptedModel([5, *says("whole")])) as stage:
        await stage.send(Prompt("go"))
        assert (await stage.run(Abort("another"))).reason == "end"


async def test_a_stalled_reader_holds_up_the_turn_but_not_abort(autojump_clock):
    flood = [piece for _ in range(100) for piece in (*[e.TextDelta("x")] * 100, 0.01)]
    async with on_stage(ScriptedModel([*flood, Stopped("end")])) as stage:
        with stage.agent.watch() as stalled:
            await stage.send(Prompt("go"))
            await trio.sleep(1_000)  # far longer than a stall, which this is not
            assert not stage.seen(e.Retrying) and len(stage.seen(e.TextDelta)) < 2_000
            await stage.run(Abort())
            assert stalled.take()[-1].reason == "aborted"


async def test_an_impatient_reader_is_dropped_instead(autojump_clock):
    async with on_stage(ScriptedModel([*[e.TextDelta("x")] * (DROP_AT + 1), Stopped("end")])) as stage:
        with stage.agent.watch(patient=False) as slow:
            assert (await stage.run()).reason == "end"
            with pytest.raises(FellBehind):
                await anext(slow)


async def test_a_late_reader_misses_nothing(autojump_clock):
    async with on_stage(ScriptedModel([e.TextDelta("one "), 5, *says("two")])) as stage:
        await stage.send(prompt := Prompt("go"))
        await trio.sleep(1)
        with stage.agent.watch() as watch:
            snapshot = stage.agent.snapshot()
            await stage.settle()
            events = [*snapshot.unfinished, *watch.take()]
        assert not stage.agent.snapshot().unfinished
    assert (snapshot.running, texts(snapshot.messages)) == (prompt, ["go"])
    assert "".join(event.text for event in events if isinstance(event, e.TextDelta)) == "one two"


@pytest.mark.parametrize("command", [Clear(), SetModel("test", "other"), Rewind(0)])
async def test_changes_of_state_are_refused_until_done(command, autojump_clock):
    async with on_stage(ScriptedModel([5, *says("a")])) as stage:
        await stage.send(Prompt("go"))
        with pytest.raises(Refused, match=r"^agent is busy"):
            await stage.send(command)
        await stage.settle()
        before = stage.agent.snapshot()
        await stage.send(command)
        assert stage.agent.snapshot() != before


async def test_leaving_by_cancellation_still_stores_the_turn(autojump_clock):
    journal = MemoryJournal()
    with trio.move_on_after(1):
        async with on_stage(ScriptedModel(calls(work("a", 99))), journal=journal) as stage:
            await stage.run()
    assert journal.entries[-1].results[0].is_error
    with pytest.raises(Refused, match="shut down"):
        await stage.send(Prompt("more"))


async def test_results_are_stored_as_they_finish(autojump_clock):
    async with on_stage(ScriptedModel(calls(look("slow", 99), look("quick")))) as stage:
        await stage.send(Prompt("go"))
        await trio.sleep(1)
        assert [entry.text for entry in stage.journal.entries if isinstance(entry, ToolResult)] == ["quick"]
        assert not stage.seen(e.ToolFinished)


async def test_after_a_failed_write_no_tool_runs_and_nothing_is_lost(autojump_clock):
    journal = MemoryJournal()

    def fill_the_disk(_):
        journal.full = True
        return calls(work("a"))

    async with on_stage(ScriptedModel(fill_the_disk), journal=journal) as stage:
        done = await stage.run()
        assert (done.reason, stage.log) == ("error", []) and "No space left" in done.error
        journal.full = False
        assert (await stage.run("again")).reason == "end"
        assert [entry for entry in journal.entries if isinstance(entry, Message)] == list(stage.messages)


@pytest.mark.parametrize(
    ("limits", "reason", "requests"),
    [(Limits(steps=3), "max_steps", 3), (Limits(cost=1.0), "max_cost", 4), (Limits(seconds=25), "max_time", 3)],
)
async def test_limits_stop_a_turn_with_their_reason(limits, reason, requests, autojump_clock):
    model = ScriptedModel(*(costing(calls(work(str(n), 10)), cost=0.3) for n in range(9)))
    async with on_stage(model, limits=limits) as stage:
        done = await stage.run()
    assert (done.reason, len(model.requests)) == (reason, requests) and done.error


@pytest.mark.parametrize("cycle", ["a", "ab"])
async def test_a_model_going_in_circles_is_warned_and_then_stopped(cycle, autojump_clock):
    model = ScriptedModel(*(calls(work(label)) for label in cycle * 50))
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "stuck"
    assert len(model.requests) == len(cycle) + STOP_AFTER
    assert model.requests[len(cycle) + WARN_AFTER].messages[-1].meta["note"] == "repeating"


async def test_the_same_test_run_between_different_edits_is_no_circle(autojump_clock):
    script = [calls(call) for n in range(30) for call in (work(f"edit {n}"), work("test"))]
    async with on_stage(ScriptedModel(*script)) as stage:
        assert (await stage.run()).reason == "end"
        assert not any("note" in message.meta for message in stage.messages)


@pytest.mark.parametrize("stop", ["length", "refusal"])
async def test_a_reply_that_stops_short_is_not_a_finished_turn(stop, autojump_clock):
    async with on_stage(ScriptedModel(says("hal", stop))) as stage:
        assert (await stage.run()).reason == stop


async def test_a_reply_with_only_reasoning_is_not_stored(autojump_clock):
    async with on_stage(ScriptedModel([e.ReasoningDelta("hm"), Signed("s"), *says(" \n")])) as stage:
        await stage.run()
        assert len(stage.messages) == 1 and "empty" in stage.seen(e.Notice)[0].text


async def test_a_bug_ends_one_turn_and_goes_to_the_log(caplog, autojump_clock):
    async with on_stage(ScriptedModel([KeyError("oops")])) as stage:
        assert "internal error" in (await stage.run()).error
        assert (await stage.run()).reason == "end"
    assert caplog.text.count("Traceback") == 1


async def test_a_snapshot_tells_how_the_last_turn_ended_until_that_is_undone(autojump_clock):
    async with on_stage(ScriptedModel(says("cut", "length"))) as stage:
        assert stage.agent.snapshot().ended is None
        done = await stage.run()
        assert stage.agent.snapshot().ended == done and done.reason == "length"
        await stage.agent.send(Rewind(0))
        assert stage.agent.snapshot().ended is None
