"""Which requests a real provider would refuse, by dialect."""

import itertools
import json
import re


def _check_anthropic(body):
    assert body["messages"][-1]["role"] != "assistant"
    waiting, seen = [], set()
    assert json.dumps(body).count('"cache_control": {') <= 4
    for role, run in itertools.groupby(body["messages"], lambda message: message["role"]):
        run = list(run)
        assert all(message["content"] for message in run)
        blocks = [block for message in run for block in message["content"]]
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        thoughts = [block for block in blocks if block["type"] == "thinking"]
        assert all(block["signature"] or not body["model"].startswith("claude") for block in thoughts)
        assert not any(part["type"] == "image" for b in blocks if b.get("is_error") for part in b["content"])
        assert [block.get("tool_use_id") for block in blocks[: len(waiting)]] == waiting
        assert all(block["type"] != "tool_result" for block in blocks[len(waiting) :])
        calls = [block for block in blocks if block["type"] == "tool_use"]
        for call in calls:
            assert role == "assistant" and isinstance(call["input"], dict)
            assert re.fullmatch(r"[\w-]{1,64}", call["id"], re.ASCII) and call["id"] not in seen
            seen.add(call["id"])
        assert thoughts or not calls or body["model"] != "kimi-for-coding"
        waiting = [call["id"] for call in calls]
    assert not waiting


def _check_chat(body):
    assert body["messages"][-1]["role"] != "assistant"
    waiting = []
    assert body.get("tools") != []
    for message in body["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0) and isinstance(message["content"], str)
            continue
        assert not waiting and (message["content"] or message.get("tool_calls"))
        assert all(isinstance(json.loads(c["function"]["arguments"]), dict) for c in message.get("tool_calls", ()))
        waiting = [call["id"] for call in message.get("tool_calls", ())]
    assert not waiting


def _check_responses(body):
    waiting, reasoned = [], False
    assert body["store"] is False and body.get("tools") != [] and body["input"][-1].get("role") != "assistant"
    for item, following in itertools.zip_longest(body["input"], body["input"][1:], fillvalue={}):
        if item["type"] == "function_call_output":
            assert item["call_id"] == waiting.pop(0) and item["output"]
            reasoned = False
        elif item["type"] == "reasoning":
            assert (item.get("encrypted_content") or item["content"]) and following["type"] != "function_call_output"
            assert following.get("role") != "user"
            reasoned = True
        elif item.get("role") in ("user", "developer"):
            assert not waiting and (item.get("content") or item["tools"])
            reasoned = False
        else:
            assert reasoned or item.get("id", "_alone").endswith("_alone")
            assert len(item.get("id", "")) <= 64
            if item["type"] == "function_call":
                assert isinstance(json.loads(item["arguments"]), dict) and len(item["call_id"]) <= 64
                waiting.append(item["call_id"])
    assert not waiting


def _check_gemini(body):
    waiting = []
    for content in body["contents"]:
        assert content["parts"] and all(part != {"text": ""} for part in content["parts"])
        answers = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
        assert [(answer.get("id"), answer["name"]) for answer in answers] == waiting
        calls = [part for part in content["parts"] if "functionCall" in part]
        assert not calls or "id" not in calls[0]["functionCall"] or calls[0]["thoughtSignature"]
        waiting = [(part["functionCall"].get("id"), part["functionCall"]["name"]) for part in calls]
    assert not waiting and content["role"] == "user"


def _check_ollama(body):
    waiting = []
    assert body["truncate"] is False and body["options"]["num_ctx"] > 0
    for message in body["messages"]:
        if message["role"] == "tool":
            assert (message["tool_call_id"], message["tool_name"]) == waiting.pop(0)
            continue
        assert not waiting and all(isinstance(c["function"]["arguments"], dict) for c in message.get("tool_calls", ()))
        waiting = [(call["id"], call["function"]["name"]) for call in message.get("tool_calls", ())]
    assert not waiting and message["role"] != "assistant"


RULES = {
    "anthropic": _check_anthropic,
    "chat": _check_chat,
    "responses": _check_responses,
    "gemini": _check_gemini,
    "ollama": _check_ollama,
}
