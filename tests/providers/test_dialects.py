"""Bytes in and pieces out, and messages in and requests out, with no I/O."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.draft import MAX_CALLS, MAX_CHARACTERS, Draft
from actors.events import TextDelta
from actors.failures import ModelError
from actors.messages import Message, Reasoning, Text, ToolCall, ToolSpec, Usage
from tests.providers.wires import (
    OPUS,
    PICTURE,
    USUAL,
    decode,
    dialect_for,
    events,
    pieces_of,
    reply_by,
    request_for,
    step,
    user,
)
from tests.support.server import Call, Reply, say
from tests.support.streams import STREAMS
from zot.providers import catalog
from zot.sse import MAX_EVENT

REPLY = Reply(["é\u2028", "\ud83d", "\ude00 漢"], [Call("a", {"x": "y" * 99}, "1"), Call("b", "", "2")], "hm")
CLAUDE = USUAL["anthropic"]


def stream_of(name):
    return "".join(STREAMS[name](REPLY)).replace(r"\u00e9\u2028", "é\u2028").replace("\r", "")


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_split_at_every_byte_gives_the_same_events(name):
    data = stream_of(name).encode()
    assert pieces_of(name, (data[at : at + 1] for at in range(len(data)))) == pieces_of(name, [data])
    content, usage, stop = decode(name, [data])
    calls = ToolCall("1", "a", {"x": "y" * 99}), ToolCall("2", "b", {})
    assert Message("assistant", content).unsigned().content == (Reasoning("hm"), Text("é\u2028😀 漢"), *calls)
    assert (usage, stop) == (Usage(100, 10), "tool_use")


@given(
    name=st.sampled_from(list(STREAMS)),
    cuts=st.sets(st.integers(1, 3_000)),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_stream_reads_the_same_with_any_line_ending_and_in_any_chunks(name, cuts, ending):
    data = (": comment\n\n" + stream_of(name)).replace("\n", "\n" if name == "ollama" else ending).encode()
    chunks = (data[a:b] for a, b in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True))
    assert pieces_of(name, filter(None, chunks)) == pieces_of(name, [stream_of(name).encode()])


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_without_its_end_has_no_stop(name):
    assert decode(name, map(str.encode, list(STREAMS[name](say("a", "b")))[:-2]))[2] is None


@pytest.mark.parametrize("name", ["chat", "ollama"])
def test_an_endless_event_is_refused(name):
    with pytest.raises(ModelError, match="32 MiB"):
        decode(name, [b"data: " + b"x" * (MAX_EVENT - 10), b"x" * 100])


def test_anthropic_thinking_blocks_stay_apart_empty_ones_too():
    blocks = [{"type": "thinking", "thinking": "", "signature": "A"}, {"type": "redacted_thinking", "data": "B"}]
    stream = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 70}}},
        *({"type": f"content_block_{at}", "index": 0, "content_block": b} for b in blocks for at in ("start", "stop")),
        {"type": "something_new"},
        {"type": "message_delta", "delta": {}, "usage": {"input_tokens": None, "output_tokens": 9}},
    ]
    content, usage, _ = decode("anthropic", events(*stream))
    assert usage == Usage(5, 9, 70)
    reply = Message("assistant", (*content, Text("a")), {"model": f"anthropic/{OPUS}"})
    assert request_for(*CLAUDE, user(), reply, user())["messages"][1]["content"][:2] == blocks
    assert len(request_for("anthropic", "claude-haiku-4-5", user(), reply, user())["messages"][1]["content"]) == 1


@pytest.mark.parametrize("ids", [["a", "b"], ["same", "same"], [None, None]])
def test_chat_calls_may_interleave_whatever_their_ids(ids):
    deltas = [{"index": n, "id": ids[n], "function": {"name": "t", "arguments": '{"n":'}} for n in (0, 1)]
    deltas += [{"index": n, "function": {"arguments": f"{n}}}"}} for n in (0, 1)]
    content, _, _ = decode("chat", events(*({"choices": [{"delta": {"tool_calls": [d]}}]} for d in deltas)))
    assert [call.arguments for call in content] == [{"n": 0}, {"n": 1}] and content[0].id != content[1].id


def test_in_chat_a_new_id_is_a_new_call_and_cached_tokens_are_not_input():
    calls = [{"index": 0, "id": id, "function": {"name": "t", "arguments": "{}"}} for id in "ab"]
    counts = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}
    content, usage, _ = decode("chat", events({"choices": [{"delta": {"tool_calls": calls}}], "usage": counts}))
    assert ([call.id for call in content], usage) == (["a", "b"], Usage(40, 7, 60))


def test_images_in_results_go_where_each_dialect_allows():
    chat = request_for(*USUAL["chat"], user(), *step(PICTURE))["messages"]
    assert chat[-1]["content"][1]["image_url"]["url"] == "data:image/png;base64,AAAA" and chat[-2]["role"] == "tool"
    assert "AAAA" in str(request_for(*CLAUDE, user(), *step(PICTURE)))
    failed = request_for(*CLAUDE, user(), *step(PICTURE, is_error=True))["messages"][-1]["content"]
    assert [block["type"] for block in failed] == ["tool_result", "text", "image"]


@pytest.mark.parametrize("name", USUAL)
def test_a_model_without_vision_gets_a_note(monkeypatch, name):
    monkeypatch.setattr(catalog, "row", lambda *_: {"vision": False})
    sent = str(request_for(*USUAL[name], user(PICTURE), *step(PICTURE)))
    assert "AAAA" not in sent and sent.count("cannot see images") == 2


def test_the_cache_is_marked_at_this_request_s_end_and_the_last_one_s():
    messages = request_for(*CLAUDE, user(), Message("assistant", (Text("a"),)), user(), *step(), user())["messages"]
    assert ["cache_control" in message["content"][-1] for message in messages] == [0, 0, 1, 0, 0, 1]
    messages = request_for(*CLAUDE, user(), *step(Text("out")))["messages"]
    assert ["cache_control" in message["content"][-1] for message in messages] == [1, 0, 1]


ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("model", "level", "thinking", "effort"),
    [
        (OPUS, "", None, None),
        (OPUS, "off", {"type": "disabled"}, None),
        ("claude-sonnet-4-5", "low", {"type": "enabled", "budget_tokens": 2_048}, None),
        (OPUS, "high", {"type": "enabled", "budget_tokens": 16_384}, None),
        ("claude-opus-4-6", "", None, None),
        ("claude-opus-4-6", "xhigh", ADAPTIVE, "max"),
        ("claude-opus-5-6", "", ADAPTIVE, None),
        ("claude-opus-5-6", "off", ADAPTIVE, "low"),
        ("claude-of-tomorrow", "max", ADAPTIVE, "high"),
    ],
)
def test_reasoning_levels_on_anthropic(model, level, thinking, effort):
    body = request_for("anthropic", model, level=level)
    assert (body.get("thinking"), body.get("output_config", {}).get("effort")) == (thinking, effort)


KEPT = {"type": "enabled", "clear_thinking": False}
SHOWN = {"includeThoughts": True}


@pytest.mark.parametrize(
    ("provider", "model", "level", "fields"),
    [
        ("openai", "gpt-5.2", "", {"reasoning": {"summary": "auto"}}),
        ("openai", "gpt-5.2", "off", {"reasoning": {"summary": "auto", "effort": "none"}}),
        ("openai", "gpt-6.3-astra", "off", {"reasoning": {"summary": "auto", "effort": "low"}}),
        ("openai", "gpt-4o", "high", {}),
        ("google", "gemini-4-neon", "", {"thinkingConfig": SHOWN}),
        ("google", "gemini-3.8-flash", "max", {"thinkingConfig": SHOWN | {"thinkingLevel": "HIGH"}}),
        ("google", "gemini-2.5-flash", "off", {"thinkingConfig": {"thinkingBudget": 0}}),
        ("google", "gemini-2.5-pro", "off", {"thinkingConfig": SHOWN | {"thinkingBudget": 1_024}}),
        ("google", "gemini-2.5-flash", "max", {"thinkingConfig": SHOWN | {"thinkingBudget": 24_576}}),
        ("openrouter", "some/model", "low", {"reasoning": {"effort": "low"}}),
        ("openrouter", "anthropic/claude-opus-5.6", "", {"thinking": ADAPTIVE}),
        ("deepseek", "deepseek-flash", "off", {"thinking": {"type": "disabled"}}),
        ("deepseek", "deepseek-flash", "medium", {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}),
        ("moonshot", "kimi-k2.6", "low", {"thinking": {"type": "enabled"}}),
        ("moonshot", "kimi-k3", "xhigh", {"reasoning_effort": "max"}),
        ("zai", "glm-5.3", "", {"thinking": KEPT}),
        ("zhipu", "glm-5.3", "off", {"thinking": KEPT, "reasoning_effort": "low"}),
        ("zhipu", "glm-4.7", "off", {"thinking": {"type": "disabled"}}),
        ("groq", "openai/gpt-oss-120b", "max", {"reasoning_effort": "high"}),
        ("vllm", "mine", "", {}),
        ("vllm", "mine", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("lmstudio", "mine", "medium", {"reasoning_effort": "medium"}),
        ("ollama", "qwen3", "off", {"think": False}),
        ("ollama", "gpt-oss:20b", "medium", {"think": "medium"}),
    ],
)
def test_reasoning_levels_on_the_other_hosts(provider, model, level, fields):
    body = request_for(provider, model, level=level)
    body |= body.get("generationConfig", {})
    assert {name: body[name] for name in body if "think" in name or "reason" in name or "template" in name} == fields


def test_a_budget_is_below_the_output_limit_that_is_sent():
    body = request_for("kimi", "k3-256k", level="max")
    assert (body["thinking"]["budget_tokens"], body["max_tokens"]) == (16_384, 32_768)


def test_prices_count_the_cache_and_change_by_tier():
    assert catalog.look_up("anthropic", OPUS).priced(Usage(*[10**6] * 4)).cost == 5 + 25 + 0.5 + 6.25
    haiku = catalog.look_up("anthropic", "claude-haiku-5-5")
    assert [haiku.priced(Usage(n)).cost for n in (100_000, 200_000)] == pytest.approx([0.01, 0.1])
    unlisted = catalog.look_up("openai", "mine").info
    assert (unlisted.window, unlisted.priced) == (200_000, False)


def test_in_chat_a_call_s_name_may_come_after_its_id():
    deltas = {"id": "a"}, {"function": {"name": "t"}}, {"function": {"arguments": "{}"}}
    content, _, _ = decode("chat", events(*({"choices": [{"delta": {"tool_calls": [d]}}]} for d in deltas)))
    assert content == (ToolCall("a", "t", {}),)


def item_events(*steps):
    return events(*({"type": f"response.{kind}", **fields} for kind, fields in steps))


def test_responses_items_go_back_as_they_came_or_with_no_ids():
    stream = [event.encode() for event in STREAMS["responses"](Reply(["a"], [Call("t", {}, "c")], "hm"))]
    content, _, _ = decode("responses", stream)
    reply, result = reply_by("responses", content)
    thought, message, call = request_for(*USUAL["responses"], user(), reply, result)["input"][1:4]
    summary = [{"type": "summary_text", "text": "hm"}]
    assert thought == {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "SIG"}
    assert (message["id"], message["phase"], call["id"], call["status"]) == ("msg_1", "commentary", "fc_c", "completed")
    aborted = reply_by("responses", decode("responses", stream[:-1])[0][1:2])
    for model, later in ("gpt-5.5", (reply, result)), ("gpt-5.2", (reply.unsigned(), result)), ("gpt-5.2", aborted):
        assert not any("id" in item for item in request_for("openai", model, user(), *later)["input"])


def test_azure_s_reasoning_is_completed_by_the_last_event():
    thought, call = (
        {"type": "reasoning", "id": "rs"},
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "t"},
    )
    stream = item_events(
        ("output_item.done", {"output_index": 0, "item": thought}),
        ("output_item.done", {"output_index": 1, "item": call | {"arguments": '{"whole":1}'}}),
        ("completed", {"response": {"output": [thought | {"encrypted_content": "LATE"}, call]}}),
    )
    items = request_for(*USUAL["responses"], user(), *reply_by("responses", decode("responses", stream)[0]))["input"]
    assert [item["type"] for item in items[1:]] == ["reasoning", "function_call", "function_call_output"]
    assert (items[1]["encrypted_content"], items[2]["arguments"]) == ("LATE", '{"whole":1}')


def test_llama_cpp_s_items_have_no_index_and_all_close_at_the_end():
    thought = {"type": "reasoning", "id": "rs", "content": [{"type": "reasoning_text", "text": "hm"}]}
    message = {"type": "message", "id": "m", "content": [{"text": "a"}]}
    call = {"type": "function_call", "call_id": "c", "name": "t", "arguments": "{}"}
    deltas = ("reasoning_text", "hm"), ("output_text", "a"), ("function_call_arguments", "{}")
    steps = []
    for item, (kind, delta) in zip((thought, message, call), deltas, strict=True):
        steps += ("output_item.added", {"item": item}), (f"{kind}.delta", {"item_id": "c", "delta": delta})
    steps += [("output_item.done", {"item": item}) for item in (thought, message, call)]
    content, _, _ = decode("responses", item_events(*steps))
    assert Message("assistant", content).unsigned().content == (Reasoning("hm"), Text("a"), ToolCall("c", "t", {}))


def test_a_chatgpt_plan_gets_only_what_it_allows():
    table = {"gpt-6.2-sol": {"max_tokens": 99, "temperature": 1}}
    body = request_for("openai-codex", "gpt-6.2-sol", models=table)
    assert body.keys() == {
        "model",
        "stream",
        "store",
        "reasoning",
        "include",
        "prompt_cache_key",
        "instructions",
        "input",
    }
    assert body["input"][0]["type"] == "additional_tools" and body["input"][0]["tools"][0]["name"] == "t"


@pytest.mark.parametrize(
    "parts",
    [
        [{"text": "a"}, {"text": "b", "thoughtSignature": "S"}, {"text": "c"}, {"text": "", "thoughtSignature": "T"}],
        [{"text": "hm", "thought": True, "thoughtSignature": "S"}, {"text": "a", "thoughtSignature": "T"}],
        [
            {"functionCall": {"id": "c", "name": "t", "args": {}}, "thoughtSignature": "S"},
            {"text": "", "thoughtSignature": "T"},
        ],
    ],
)
def test_gemini_s_signatures_go_back_on_their_own_parts(parts):
    chunks = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    content, _, _ = decode("gemini", events(*chunks, {"candidates": [{"finishReason": "STOP"}]}))
    reply, answer = reply_by("gemini", content)
    assert reply.text == "".join(part.get("text", "") for part in parts if not part.get("thought"))
    assert request_for(*USUAL["gemini"], user(), reply, answer)["contents"][1]["parts"] == parts


def test_gemini_takes_other_models_calls_and_images_by_its_version():
    new, old = (
        request_for("google", id, user(), *step(PICTURE))["contents"] for id in ("gemini-4-neon", "gemini-2.5-pro")
    )
    assert new[1]["parts"][0]["thoughtSignature"] == "skip_thought_signature_validator"
    assert new[2]["parts"][0]["functionResponse"]["parts"] == old[3]["parts"][1:] and "thoughtSignature" not in str(old)


def test_gemini_s_ways_to_stop():
    def ending(reason):
        return decode("gemini", events({"candidates": [{"finishReason": reason}]}))[2]

    assert [ending(reason) for reason in ("STOP", "MAX_TOKENS", "SAFETY")] == ["end", "length", "refusal"]
    assert decode("gemini", events({"promptFeedback": {"blockReason": "OTHER"}}))[2] == "refusal"
    with pytest.raises(ModelError, match="MALFORMED_FUNCTION_CALL") as raised:
        ending("MALFORMED_FUNCTION_CALL")
    assert raised.value.fault == "transient"


def test_openrouter_s_and_copilot_s_signed_reasoning_goes_back():
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "X"}
    deltas = [{"reasoning": word, "reasoning_details": [text | {"text": word}]} for word in ("h", "m")]
    deltas += [{"reasoning_details": [text | {"signature": "S"}, sealed]}, {"content": "a", "reasoning_opaque": "O"}]
    stream = events(*({"choices": [{"delta": delta}]} for delta in deltas), {"usage": {"cost": 0.5}})
    content, usage, _ = decode("chat", [*stream, b"data: [DONE]\n\n"])
    details = [text | {"text": "hm", "signature": "S"}, sealed]
    sent = request_for(*USUAL["chat"], user(), *reply_by("chat", content))["messages"][2]
    assert sent == {"role": "assistant", "content": "a", "reasoning_details": details, "reasoning_opaque": "O"}
    assert catalog.look_up(*CLAUDE).priced(usage).cost == 0.5


@pytest.mark.parametrize(
    ("provider", "model"), [("deepseek", "deepseek-flash"), ("moonshot", "kimi-k3"), ("zai", "glm-5.3")]
)
def test_hosts_that_need_an_output_limit_and_reasoning_on_every_reply(provider, model):
    body = request_for(provider, model, user(), *step())
    assert body["messages"][2]["reasoning_content"] == " " and 100_000 < body["max_tokens"] <= 2**17
    assert body.get("tool_stream", False) == (provider == "zai")


def test_schemas_are_rewritten_for_the_hosts_that_need_it():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "const": {"const": "x"}}}
    schema = {
        "anyOf": [{"properties": {"head": {"$ref": "#/$defs/node", "description": "d"}}}],
        "$defs": {"node": node},
    }
    tools = (ToolSpec("t", "", schema),)
    plain = request_for(*CLAUDE, tools=tools)["tools"][0]["input_schema"]
    assert plain == {"type": "object", "properties": schema["anyOf"][0]["properties"], "$defs": schema["$defs"]}
    head = request_for("moonshot", "kimi-k3", tools=tools)["tools"][0]["function"]["parameters"]["properties"]["head"]
    assert head == {"type": "object", "description": "d", "properties": {"next": {}, "const": {"const": "x"}}}
    assert "'const': {'enum': ['x']}" in str(request_for(*USUAL["gemini"], tools=tools))


@pytest.mark.parametrize("id", ["same", None])
def test_gemini_s_calls_stay_apart_whatever_their_ids(id):
    parts = [{"functionCall": {"id": id, "name": "t", "args": {"n": n}}, "thoughtSignature": f"S{n}"} for n in (0, 1)]
    first, second = decode("gemini", events({"candidates": [{"content": {"parts": parts}}]}))[0]
    assert first.id != second.id and (first.signature, second.arguments) == ("S0", {"n": 1})


def chat_deltas(*deltas, **ending):
    choices = [*({"delta": delta} for delta in deltas), {"finish_reason": "stop", **ending}]
    return events(*({"choices": [choice]} for choice in choices))


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        ({"finish_reason": "eos"}, "end"),
        ({"finish_reason": "model_length"}, "length"),
        ({"finish_reason": "sensitive"}, "refusal"),
        ({"finish_reason": "insufficient_system_resource"}, "transient"),
        ({"finish_reason": "abort"}, "transient"),
        ({"finish_reason": "model_context_window_exceeded"}, "overflow"),
        ({"native_finish_reason": "MALFORMED_RESPONSE"}, "transient"),
        ({"finish_reason": "error", "error": {"code": 402, "message": "No credit"}}, "final"),
    ],
)
def test_a_chat_reply_that_broke_off_is_no_answer(ending, outcome):
    try:
        found = decode("chat", chat_deltas({"content": "Half a"}, **ending))[2]
    except ModelError as error:
        found = error.fault
    assert found == outcome


def test_in_chat_a_piece_of_arguments_with_an_id_of_its_own_is_no_new_call():
    first = {"index": 0, "id": "a", "function": {"name": "t", "arguments": '{"n":'}}
    second = {"index": 0, "id": "b", "function": {"arguments": "1}"}}
    content, _, _ = decode("chat", chat_deltas({"tool_calls": [first]}, {"tool_calls": [second]}))
    assert content == (ToolCall("a", "t", {"n": 1}),)


def test_in_chat_content_may_be_a_list_of_parts():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    stream = chat_deltas({"content": [thought]}, {"content": [{"type": "text", "text": "a"}]}, {"content": "b"})
    assert decode("chat", stream)[0] == (Reasoning("hm"), Text("ab"))


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("\n<think>a </th <b></think>\n\n  c </think>", [Reasoning("a </th <b>", "<think>"), Text("  c </think>")]),
        ("<think> is a tag </thi", [Reasoning(" is a tag "), Text("<think> is a tag </thi")]),
        *((text, [Text(text)]) for text in ("    indented", "<thin", "<thinker>", "Write <think>a</think>")),
    ],
)
def test_reasoning_in_tags_is_taken_out_of_the_text_however_that_is_split(text, blocks):
    for size in range(1, len(text) + 1):
        deltas = ({"content": text[at : at + size]} for at in range(0, len(text), size))
        assert list(decode("chat", chat_deltas(*deltas))[0]) == blocks


def test_reasoning_in_tags_that_is_cut_off_is_no_answer():
    stream = chat_deltas({"content": "<think>cut off </thi"}, finish_reason="length")
    assert decode("chat", stream)[0] == (Reasoning("cut off </thi", "<think>"),)


def test_reasoning_that_came_in_tags_goes_back_in_them():
    content, _, _ = decode("chat", chat_deltas({"content": "<think>hm</think>\n\nYes."}))
    sent = request_for(*USUAL["chat"], user(), *reply_by("chat", content))["messages"][2]
    assert sent == {"role": "assistant", "content": "<think>hm</think>\n\nYes."}


@pytest.mark.parametrize(
    ("counts", "cost"),
    [
        ({"cost": {"total_cost": 1}}, 0),
        *(({"cost": odd}, 0) for odd in (float("nan"), float("inf"), -1, 10**400)),
        ({"cost": 0.25, "is_byok": False, "cost_details": {"upstream_inference_cost": 5}}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
    ],
)
def test_a_stated_cost_is_whole_and_an_odd_one_is_passed_over(counts, cost):
    assert decode("chat", events({"usage": {"prompt_tokens": 3, **counts}}))[1] == Usage(3, cost=cost)


def test_kimi_gets_thinking_back_with_every_call_signed_or_not():
    dialect, draft = dialect_for("kimi", "kimi-for-coding"), Draft()
    stream = "".join(STREAMS["anthropic"](Reply(calls=[Call("t", {}, "c")], thought="hm"))).replace("SIG", "")
    draft.take(dialect.decoder().feed(dialect.reader().feed(stream.encode())))
    own, result = reply_by("anthropic", draft.content())
    own = Message("assistant", own.content, {"model": "kimi/kimi-for-coding"})
    sent = request_for("kimi", "kimi-for-coding", user(), *step(), own, result)["messages"]
    assert [sent[n]["content"][0] for n in (1, 3)] == [
        {"type": "thinking", "thinking": text, "signature": ""} for text in (" ", "hm")
    ]


@pytest.mark.parametrize(("id", "kept"), [("c", True), ("x" * 400, False)])
def test_responses_items_with_no_reasoning_keep_their_status_and_any_id_that_is_short_enough(id, kept):
    content, _, _ = decode("responses", map(str.encode, STREAMS["responses"](Reply(["a"], [Call("t", {}, id)]))))
    message, call = request_for(*USUAL["responses"], user(), *reply_by("responses", content))["input"][1:3]
    assert (message["id"], call["status"], "id" in call) == ("msg_1_alone", "completed", kept)


def test_groq_is_given_an_output_limit():
    assert request_for("groq", "openai/gpt-oss-120b")["max_tokens"] == 16_384


def test_a_reply_has_limits():
    calls = [{"index": n, "function": {"name": "t"}} for n in range(MAX_CALLS + 1)]
    with pytest.raises(ModelError, match="1,000 tool calls"):
        decode("chat", chat_deltas({"tool_calls": calls}))
    with pytest.raises(ModelError, match="16,000,000 characters"):
        Draft().take([TextDelta("x" * (MAX_CHARACTERS // 100))] * 101)
