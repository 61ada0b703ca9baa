import pytest
import trio

from actors import events as e
from actors import summary, tokens
from actors.commands import Abort, Compact, Prompt
from actors.failures import ModelError
from actors.limits import Limits
from actors.messages import FileState, Message, Preamble, Reasoning, Text, ToolResult
from actors.ports import Past, Signed
from tests.support.stage import ScriptedModel, calls, costing, look, on_stage, says, work


def size(request):
    return tokens.of_messages(request.messages)


async def test_a_long_turn_compacts_and_keeps_the_rules_whatever_the_summary_says(autojump_clock):
    model = ScriptedModel(says("ok"), *(calls(look(str(n), size=4_000)) for n in range(40)), window=10_000)
    async with on_stage(model) as stage:
        await stage.run("Never touch db/")
        assert (await stage.run("Fix the parser")).reason == "end"
    assert len(stage.seen(e.Compacted)) >= 2
    assert max(map(size, model.requests + model.summaries)) < 8_500
    first, *kept = model.requests[-1].messages
    assert first.text.startswith("## Context Summary (compacted)\n\nSUMMARY")
    assert all(part in first.text for part in ("Never touch db/", "Fix the parser", "pid 7: serve", "/archive"))
    assert kept[0].calls and kept[-1].results[0].text.startswith("39x")
    assert model.requests[-1].preamble.system == "SYSTEM"


@pytest.mark.parametrize(("reported", "compactions"), [(84_000, 0), (84_990, 1)])
async def test_size_is_the_reported_usage_plus_what_followed(reported, compactions, autojump_clock):
    model = ScriptedModel(says("a"), costing(calls(look("a", size=400)), input=reported), window=100_000)
    async with on_stage(model) as stage:
        await stage.run()
        await stage.run()
    assert len(model.summaries) == compactions


async def test_a_resumed_session_knows_its_size(autojump_clock):
    messages = Message("user", (Text("a"),)), Message("assistant", (Text("b"),))
    model = ScriptedModel(window=100_000)
    async with on_stage(model, past=Past(messages, Preamble("SYSTEM"), measured=(90_000, 2)), tools=[]) as stage:
        await stage.run("next")
    assert len(model.summaries) == 1 and model.requests[0].messages[-1].text == "next"


async def test_an_overflow_teaches_the_real_window(autojump_clock):
    model = ScriptedModel()
    steps = iter(range(30))

    def host(request):
        if size(request) > 8_000:
            return [ModelError("too long", "overflow", window=8_000)]
        return calls(look(str(n), size=4_000)) if (n := next(steps, None)) is not None else says("over")

    model.otherwise = host
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "end"
    assert len(stage.seen(e.Retrying)) == 1 and len(model.summaries) > 2


async def test_one_step_larger_than_the_window_is_summarised_in_pages(autojump_clock):
    model = ScriptedModel(calls(*(look(str(n), size=9_000) for n in range(40))), window=6_000)
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "end"
    assert len(model.summaries) > 1 and max(map(size, model.requests + model.summaries)) < 5_000
    assert "SUMMARY" in model.summaries[1].messages[0].text


async def test_the_same_reads_refilling_the_window_end_the_turn(autojump_clock):
    model = ScriptedModel(*(calls(look(str(n % 2), size=20_000 + n % 2)) for n in range(200)), window=10_000)
    async with on_stage(model) as stage:
        done = await stage.run()
    assert done.reason == "stuck" and "context" in done.error and len(model.summaries) <= 5


async def test_reading_again_what_a_compaction_dropped_is_no_circle(autojump_clock):
    reads = [calls(look(str(n))) for n in range(15)]
    model = ScriptedModel(*reads, costing(calls(work("big")), input=199_000), *reads)
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "end"
    assert len(model.summaries) == 1


async def test_a_summary_that_frees_little_ends_the_turn(autojump_clock):
    model = ScriptedModel(*(calls(look(str(n), size=40_000)) for n in range(99)), window=10_000)
    model.summarise = lambda _: says("wordy " * 7_000)
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "stuck"
    assert len(stage.seen(e.Compacted)) == 3


async def test_a_prompt_too_large_fails_alone_and_does_not_ruin_the_session(autojump_clock):
    model = ScriptedModel(window=10_000)
    model.otherwise = lambda request: [ModelError("too long", "overflow")] if size(request) > 10_000 else says("ok")
    async with on_stage(model) as stage:
        await stage.run("first")
        assert (await stage.run("huge " * 20_000)).error == "too long"
        assert not model.summaries
        assert (await stage.run("small")).reason == "end"


@pytest.mark.parametrize("reply", [[ModelError("no", "final")], says(" "), [99]])
async def test_a_failed_or_aborted_compaction_changes_nothing(reply, autojump_clock):
    model = ScriptedModel()
    model.summarise = reply
    async with on_stage(model) as stage:
        await stage.run()
        before = stage.messages
        await stage.send(Compact())
        await trio.sleep(1)
        assert (await stage.run(Abort())).reason in ("error", "aborted")
        assert stage.messages == before


async def test_on_request_the_last_exchanges_stay_without_their_signatures(autojump_clock):
    model = ScriptedModel(says("a"), says("b"), [e.ReasoningDelta("hm"), Signed("s"), *calls(work("c"))])
    async with on_stage(model) as stage:
        assert (await stage.run(Compact())).error == "nothing to compact"
        for text in "one", "two", "three":
            await stage.run(Prompt(text))
        await stage.run(Compact("the tests"))
        assert [message.role for message in stage.messages] == ["user", "user", "assistant", "tool", "assistant"]
        assert stage.messages[2].content[0] == Reasoning("hm")
    assert "the tests" in model.summaries[0].messages[0].text


def test_changed_files_and_short_rules_outlast_long_pastes():
    results = [ToolResult("1", (), file=FileState("/a.py", "", "+x")), ToolResult("2", (), file=FileState("/b.py", ""))]
    said = [Message("user", (Text(text),)) for text in ("log " * 9_000, "Use tabs.", "trace " * 9_000)]
    first = summary.compose("one", [*said, Message("tool", tuple(results))], [], "/archive", quota=2_000)
    second = summary.compose("two", [first], [], "/archive", quota=2_000)
    assert "/a.py" in second.text and "/b.py" not in second.text
    assert "Use tabs." in second.text and len(second.text) < 2_500


async def test_a_result_too_large_for_the_window_is_cut_so_that_the_model_sees_it(autojump_clock):
    model = ScriptedModel(calls(look("start", size=50_000)), window=8_000)
    async with on_stage(model) as stage:
        await stage.run()
    text = model.requests[-1].messages[-1].results[0].text
    assert not model.summaries and text.startswith("start") and "smaller parts" in text and len(text) < 6_600


async def test_without_a_summary_the_turn_goes_on_while_its_requests_fit(autojump_clock):
    model = ScriptedModel(*(costing(calls(look(str(n))), input=190_000) for n in range(5)))
    model.summarise = says(" ")
    async with on_stage(model) as stage:
        assert (await stage.run()).reason == "end"
    assert len(model.summaries) == 1 and "no summary" in stage.seen(e.Notice)[0].text


async def test_the_cost_of_a_summary_counts_before_the_next_request(autojump_clock):
    model = ScriptedModel(costing(calls(look("a")), input=190_000, cost=0.5))
    model.summarise = costing(says("SUMMARY"), cost=0.6)
    async with on_stage(model, limits=Limits(cost=1)) as stage:
        assert (await stage.run()).reason == "max_cost"
    assert len(model.requests) == 1 and stage.seen(e.Spent)[-1].auxiliary
