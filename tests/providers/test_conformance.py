"""One suite for every dialect, through a whole agent and a real socket."""

import base64
import io
import itertools
import json
import os
import threading

import pytest
import trio
from PIL import Image

import zot
from actors.commands import SetModel, SetReasoning
from actors.events import Compacted, Notice, ReplyStarted, TextDelta
from actors.messages import Preamble
from actors.ports import Request
from tests.providers.wires import USUAL, events, user
from tests.support.server import Call, Reply, page, say, use
from tests.support.streams import GEMINI_SIGNATURE
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.providers.hosts import open_directory, open_models

REPLAYED = {"anthropic": "SIG", "chat": "private", "responses": "SIG", "gemini": GEMINI_SIGNATURE, "ollama": "private"}
OVERFLOWS = {
    "anthropic": {"error": {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8000 maximum"}},
    "chat": {"error": {"message": "This model's maximum context length is 8000 tokens."}},
    "responses": {"error": {"message": "Your input exceeds the context window.", "code": "context_length_exceeded"}},
    "gemini": {"error": {"message": "The input token count exceeds the maximum number of tokens allowed (8000)."}},
    "ollama": {"error": "the input length exceeds the context length"},
}


@pytest.fixture
def start(server, tmp_path, monkeypatch):
    """Opens an agent for which every provider of the suite is the test's server."""
    prices = {"priceInput": 1, "priceOutput": 20, "priceCacheRead": 0.5}
    hosts = {name: {"baseUrl": server.url, "models": [{"id": id, **prices}]} for name, id in USUAL.values()}
    hosts["openai"]["api"] = "responses"
    (tmp_path / "home").mkdir()
    (tmp_path / "home/models.json").write_text(json.dumps({"providers": hosts}))
    (tmp_path / "work").mkdir()
    for variable in "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY":
        monkeypatch.setenv(variable, "sk-test-0123456789")
    server.pages = {"/v1/models": {}, "/api/show": {}, "/api/ps": {}}

    def start(name, **options):
        return zot.open(cwd=tmp_path / "work", provider=USUAL[name][0], model=USUAL[name][1], **options)

    return start


@pytest.fixture(params=USUAL)
def name(request):
    return request.param


@pytest.fixture
def picture(tmp_path, start):
    Image.new("RGB", (3, 2), "red").save(data := io.BytesIO(), "PNG")
    (tmp_path / "work/a.png").write_bytes(data.getvalue())
    return base64.b64encode(data.getvalue())


async def follow(agent, prompt):
    async with agent.prompt(prompt) as stream:
        return [event async for event in stream]


async def test_tools(start, server, name, tmp_path):
    calls = [
        Call("write", {"path": "a", "content": "é" * 200}),
        Call("read", {"path": "a"}),
        Call("read", {"path": "b"}),
    ]
    server.script = [Reply(["On it."], calls), say("fin", "ished")]
    async with start(name) as agent:
        assert (await agent.ask("go")).text == "finished"
    assert (tmp_path / "work/a").read_text() == "é" * 200 and server.last.dialect == name
    assert ["é" * 200 in result for result in server.last.results] == [False, True, False]
    assert len({request.port for request in server.requests}) == 1


async def test_a_call_that_was_cut_off_does_not_run(start, server, name, tmp_path):
    server.script = [Reply(calls=[Call("write", {"path": "a", "content": "half"})], stop="length")]
    async with start(name) as agent:
        await agent.ask("go")
    assert not (tmp_path / "work/a").exists() and "smaller pieces" in server.last.results[0]


async def test_images(start, server, name, picture):
    server.script = [use("read", path="a.png")]
    async with start(name) as agent:
        await agent.ask("look", ["a.png"])
    assert [request.body.count(picture) for request in server.requests] == [1, 2]


async def test_reasoning_is_replayed_byte_for_byte_after_a_resume(start, server, name):
    server.script = [Reply(["a"], [Call("read", {"path": "a"})], "private"), say("b", thought="private")]
    for resume in False, True:
        async with start(name, resume=resume) as agent:
            await agent.ask("go")
    earlier, later = (
        request.body.replace(b',"cache_control":{"type":"ephemeral"}', b"") for request in server.requests[1:]
    )
    assert later.startswith(earlier.removesuffix(b"]}")) and later.count(f'"{REPLAYED[name]}"'.encode()) == 2


async def test_refused_signatures_are_dropped(start, server, name):
    server.script = [say("a", thought="private"), Reply(status=400, error="Invalid `signature` in `thinking` block")]
    async with start(name) as agent:
        await agent.ask("one")
        await agent.ask("two")
    assert [REPLAYED[name].encode() in request.body for request in server.requests] == [False, True, False]


async def test_abort(start, server, name):
    server.script = [say(*"abcdefghij", thought="private", hang_after=-4)]
    async with start(name) as agent:
        async with agent.prompt("go") as stream:
            while not isinstance(await anext(stream), TextDelta):
                pass
        await agent.wait_idle()
        assert (await agent.ask("again")).text == "done"
    assert b'"abc' in server.last.body and b"private" not in server.last.body


@pytest.mark.parametrize(
    "fault",
    [
        Reply(status=503),
        say(*"half", cut_after=3),
        say(*"half", error_after=3),
        Reply(raw=b"data: {broken\n\n{broken\n"),
    ],
    ids=["503", "cut", "error", "malformed"],
)
async def test_retry(start, server, name, fault, monkeypatch):
    monkeypatch.setattr("actors.provider_stream.random.uniform", lambda *_: 0)
    server.script = [fault, say("whole")]
    async with start(name) as agent:
        assert (await agent.ask("go")).text == "whole"
    assert server.requests[0].body == server.requests[1].body


async def test_overflow(start, server, name):
    server.script = [*(say("word " * 2_000) for _ in range(4)), page(OVERFLOWS[name], 400), say("The summary.")]
    async with start(name) as agent:
        for _ in range(4):
            await agent.ask("talk")
        found = await follow(agent, "more")
    assert any(isinstance(event, Compacted) for event in found) and found[-1].reason == "end"
    assert len(server.last.body) < len(server.requests[4].body) / 2


async def test_cost(start, server, name):
    server.script = [use("read", path="a"), say("fin", cached=1_000)]
    async with start(name) as agent:
        usage = (await agent.ask("go")).usage
    cached = 0 if name == "ollama" else 1_000  # it does not tell
    assert (usage.input, usage.output, usage.cache_read) == (1_200 - cached, 20, cached)
    assert usage.cost == pytest.approx((usage.input + 20 * 20 + cached * 0.5) / 1e6)


async def test_a_sampling_setting_that_the_host_refuses_is_left_out_with_one_notice(start, server, name, tmp_path):
    (tmp_path / "home/config.toml").write_text(
        f'[models."{USUAL[name][1]}"]\ntemperature = 0.25\ntop_p = 0.75\nmax_tokens = 1234'
    )
    server.script = [Reply(status=400, error="Unsupported parameter: 'temperature'"), use("read", path="a")]
    async with start(name) as agent:
        notices = [event.text for event in await follow(agent, "go") if isinstance(event, Notice)]
    assert [b"0.25" in request.body for request in server.requests] == [True, False, False]
    assert b"0.75" in server.last.body and b"1234" in server.last.body
    assert notices == [f"{USUAL[name][1]} does not take the temperature setting here, so it is left out"]


async def test_a_setting_that_an_error_only_quotes_is_sent_again(start, server, name, tmp_path):
    (tmp_path / "home/config.toml").write_text(f'[models."{USUAL[name][1]}"]\ntemperature = 0.25')
    server.script = [Reply(status=422, error="something else is wrong in {'temperature': 0.25}")] * 2
    async with start(name) as agent:
        events = [*await follow(agent, "go"), *await follow(agent, "again")]
    assert [b"0.25" in request.body for request in server.requests] == [True, False, True]
    assert not any(isinstance(event, Notice) for event in events)


async def test_a_session_can_go_from_any_dialect_to_any_other(start, server, picture):
    """Each leaves signed reasoning, a call and an image behind. The server's rules judge every request."""
    tour = [list(USUAL)[stride * n % 5] for stride in range(1, 5) for n in range(5)] + ["anthropic"]
    assert set(itertools.pairwise(tour)) == set(itertools.permutations(USUAL, 2))
    async with start(tour[0]) as agent:
        for n, name in enumerate(tour):
            thought = f"by-{name}-"
            server.script = [Reply(["a"], [Call("read", {"path": "a.png"})], thought), say(f"b{n}", thought=thought)]
            await agent.send(SetModel(*USUAL[name]))
            await agent.ask("go")
            body = server.last.body
            assert server.last.dialect == name and body.count(picture) == n + 1
            assert not any(f"by-{other}-".encode() in body for other in USUAL if other != name)


async def test_gemini_is_asked_to_continue(start, server):
    def hop(text, tokens, **ending):
        usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10}
        return Reply(
            raw=events({"candidates": [{"content": {"parts": [{"text": text}]}, **ending}], "usageMetadata": usage})[0]
        )

    server.script = [
        hop("a", 100, finishReason="CONTINUATION", continuationToken="T"),
        hop("b", 110, finishReason="STOP"),
    ]
    async with start("gemini") as agent:
        answer = await agent.ask("go")
    assert server.last.json == server.requests[0].json | {"continuationToken": "T"}
    assert (answer.text, answer.usage.tokens) == ("ab", 120) and answer.usage.cost == pytest.approx(610 / 1e6)


async def test_copilot_is_told_who_asks_and_of_images(start, server, picture, tmp_path):
    server.script = [use("read", path="a.png")]
    async with zot.open(cwd=tmp_path / "work", provider="copilot", base_url=server.url, api_key="k") as agent:
        await agent.ask("go")
    told = [(r.headers["x-initiator"], r.headers.get("copilot-vision-request")) for r in server.requests]
    assert told == [("user", None), ("agent", "true")]


async def test_a_reasoning_level_that_the_host_refuses_is_left_out(start, server):
    server.script = [Reply(status=400, error="`reasoning_effort` is not supported with this model")]
    async with start("chat", reasoning="high") as agent:
        await agent.ask("go")
        await agent.ask("more")
        await agent.send(SetReasoning("low"))
        await agent.ask("more")
    assert [request.json.get("reasoning_effort") for request in server.requests] == ["high", None, None, "low"]


@pytest.mark.parametrize(
    ("name", "complaint", "gone", "kept"),
    [
        ("responses", "You must be verified to generate reasoning summaries", b'"summary"', b'"effort":"high"'),
        ("responses", "Unknown parameter: prompt_cache_key", b"prompt_cache_key", b'"summary"'),
        ("chat", "stream_options: Extra inputs are not permitted", b"stream_options", b'"reasoning_effort"'),
    ],
)
async def test_only_the_field_that_the_host_refuses_is_left_out(start, server, name, complaint, gone, kept):
    server.script = [Reply(status=400, error=complaint)]
    async with start(name, reasoning="high") as agent:
        await agent.ask("go")
    assert [gone in request.body for request in server.requests] == [True, False] and kept in server.last.body


async def test_groq_s_cap_for_a_minute_is_met_by_leaving_out_the_output_limit(server, tmp_path):
    capped = {"error": {"message": "Request too large on tokens per minute (TPM)", "code": "rate_limit_exceeded"}}
    server.otherwise = page(capped, 413)
    async with zot.open(cwd=tmp_path, provider="groq", base_url=server.url) as agent:
        assert (await follow(agent, "go"))[-1].reason == "error"
    assert ["max_tokens" in request.json for request in server.requests] == [True, False]


async def test_a_window_that_an_overflow_named_holds_for_a_day_unless_the_user_names_one(start, server, tmp_path):
    async def window(**options):
        async with start("anthropic", **options) as agent:
            return agent.snapshot().model.window

    server.script = [page(OVERFLOWS["anthropic"], 400)]
    async with start("anthropic") as agent:
        await follow(agent, "go")
    assert [await window(), await window(context_window=9_000)] == [8_000, 9_000]
    os.utime(next(tmp_path.glob("home/cache/models/*")), (0, 0))
    assert await window() == 200_000


async def test_the_reason_for_a_refusal_is_told(start, server):
    server.script = [Reply(raw=events({"candidates": [{"finishReason": "RECITATION"}]})[0])]
    async with start("gemini") as agent:
        found = await follow(agent, "go")
    assert Notice("google: the reply ended with RECITATION") in found and found[-1].reason == "refusal"


async def test_gemini_is_not_asked_twice_to_continue_from_one_place(start, server):
    chunks = {"content": {"parts": [{"text": "a"}]}, "continuationToken": "T"}, {"finishReason": "CONTINUATION"}
    server.otherwise = Reply(raw=b"".join(events(*({"candidates": [chunk]} for chunk in chunks))))
    async with start("gemini") as agent:
        found = await follow(agent, "go")
    assert (len(server.requests), found.count(ReplyStarted()), found[-1].reason) == (2, 1, "length")


async def test_an_early_result_whose_image_was_refused_still_names_its_tool(start, server, picture):
    server.script = [use("read", path="a.png"), use("bash", command="true"), Reply(status=400, error="Bad image")]
    async with start("gemini") as agent:
        await agent.ask("go")
    parts = (part for content in server.last.json["contents"] for part in content["parts"])
    assert [part["functionResponse"]["name"] for part in parts if "functionResponse" in part] == ["read", "bash"]


async def test_two_requests_that_are_refused_a_setting_at_once_are_both_sent_again(start, server):
    async def ignore(piece):
        pass

    together = threading.Barrier(2, timeout=60)
    server.script = [lambda request: (together.wait(), Reply(status=400, error="No stream_options"))[1]] * 2
    options = Options(provider="vllm", model="mine")
    async with open_models(options, load_settings(options.home), None, None, []) as models:
        model = models.find("vllm", "mine")
        async with trio.open_nursery() as nursery:
            for _ in range(2):
                nursery.start_soon(model.generate, Request(Preamble(""), [user()]), ignore)
    assert ["stream_options" in request.json for request in server.requests] == [True, True, False, False]


async def test_how_long_each_kind_of_host_may_be_silent_before_and_within_a_reply(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    async with open_directory(options := Options(), load_settings(options.home), []) as models:
        named = ("openai", "gpt-4o"), ("openai", "gpt-5.2"), ("vllm", "m"), ("ollama", "m")
        found = [[models.find(*names).patience(begun) for begun in (False, True)] for names in named]
    assert found == [[120, 120], [300, 300], [900, 300], [900, 900]]
