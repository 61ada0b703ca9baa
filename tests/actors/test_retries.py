import pytest
import trio

from actors import events as e
from actors.commands import Abort, Prompt
from actors.failures import ModelError
from actors.messages import Image, Reasoning, Usage
from actors.ports import Signed
from tests.support.stage import ScriptedModel, calls, costing, on_stage, says, work


def busy(wait=None):
    return ModelError("Overloaded", "transient", wait=wait)


@pytest.mark.parametrize("wait", [0, 30, 600])
async def test_it_waits_as_told(wait, autojump_clock):
    model = ScriptedModel([busy(wait)])
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "end"
    assert model.times[1] - model.times[0] == wait


@pytest.mark.parametrize(("wait", "most"), [(None, 60), (0, 0), (25, 75), (7_200, 0)])
async def test_it_gives_up_and_quotes_the_provider(wait, most, autojump_clock):
    model = ScriptedModel()
    model.otherwise = lambda _: [busy(wait)]
    async with on_stage(model) as stage:
        done = await stage.run()
    assert done.reason == "error" and done.error.startswith("Overloaded")
    assert most / 2 <= model.times[-1] - model.times[0] <= most


async def test_a_failed_attempt_is_void_but_paid_for_and_reruns_no_tool(autojump_clock):
    broken = [Usage(cost=1), e.TextDelta("half"), *calls(work("b"))[:-1], busy()]
    async with on_stage(ScriptedModel(calls(work("a")), broken, costing(says("whole"), cost=2))) as stage:
        done = await stage.run()
        assert stage.messages[-1].text == "whole" and not stage.messages[-1].calls
    assert (stage.log, done.usage.cost, len(stage.seen(e.Retrying))) == (["+a", "-a"], 3, 1)


async def test_a_slow_first_token_is_allowed_but_later_silence_is_a_stall(autojump_clock):
    model = ScriptedModel([e.ReplyStarted(), 90, e.TextDelta("a"), 15, Usage(1), 15, Usage(2), 999])
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "end"
    assert 110 < model.times[1] - model.times[0] < 111
    assert "nothing for 20 s" in stage.seen(e.Retrying)[0].error


async def test_abort_cuts_a_wait_short(autojump_clock):
    async with on_stage(ScriptedModel([busy(500)])) as stage:
        await stage.send(Prompt("go"))
        await trio.sleep(1)
        assert (await stage.run(Abort())).reason == "aborted"
        assert trio.current_time() == 1


async def test_a_final_error_is_not_retried(autojump_clock):
    model = ScriptedModel([ModelError("bad key", "final")])
    async with on_stage(model) as stage:
        assert (await stage.run()).error == "bad key"
    assert len(model.requests) == 1


@pytest.mark.parametrize("fault", ["image", "bulk"])
async def test_refused_images_become_notes(fault, autojump_clock):
    model = ScriptedModel([ModelError("no", fault)])
    async with on_stage(model) as stage:
        assert (await stage.run(Prompt("see", (Image("image/png", "AAAA"),)))).reason == "end"
    assert "removed" in model.requests[1].messages[0].text and "images" in stage.seen(e.Notice)[0].text


async def test_refused_signatures_are_dropped_once(autojump_clock):
    model = ScriptedModel([e.ReasoningDelta("hm"), Signed("s"), *calls(work("a"))])
    model.otherwise = lambda _: [ModelError("bound to a different conversation", "signature")]
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "error"
    assert [request.messages[1].content[0] for request in model.requests[1:]] == [Reasoning("hm", "s"), Reasoning("hm")]


async def test_a_long_wait_on_request_does_not_use_up_the_retries(autojump_clock):
    async with on_stage(ScriptedModel([busy(90)], [busy(5)], [busy()])) as stage:
        assert (await stage.run()).reason == "end"
