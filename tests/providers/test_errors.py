"""Providers' complaints, and what kind of fault each is."""

import json

import pytest

from zot.providers.errors import http_error, stream_error


@pytest.mark.parametrize(
    ("status", "error", "fault", "window"),
    [
        (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, "overflow", 200_000),
        (400, {"message": "This model's maximum context length is 8192 tokens."}, "overflow", 8_192),
        (400, {"message": "request exceeds the available context size", "n_ctx": 4096}, "overflow", 4_096),
        (400, {"message": "maximum context length is 128,000 tokens, with image tokens"}, "overflow", 128_000),
        (400, {"message": "prompt token count of 9000 exceeds the limit of 8000"}, "overflow", 8_000),
        (400, {"message": "max_tokens 32000 exceeds the limit of 4096"}, "final", None),
        (413, {"message": "Request size exceeds the limit of 10 MB"}, "bulk", None),
        (400, {"message": "The model `gpt-image-1` does not exist"}, "final", None),
        (400, {"message": "image exceeds 5 MB maximum"}, "image", None),
        (500, {"message": "image input is not supported"}, "image", None),
        (413, {"message": "Too big"}, "bulk", None),
        (413, {"message": "Reduce the length of the messages", "code": "rate_limit_exceeded"}, "final", None),
        (400, {"message": "thinking block is bound to a different conversation"}, "signature", None),
        (429, {"message": "Slow down"}, "transient", None),
        (429, {"message": "Pay up", "code": "insufficient_quota"}, "final", None),
        (529, {"message": "Overloaded"}, "transient", None),
        (
            400,
            {"message": "The input token count (9) exceeds the maximum number of tokens allowed (8192)."},
            "overflow",
            8_192,
        ),
        (400, {"message": "the input length exceeds the context length"}, "overflow", None),
        (400, {"message": "Item 'fc_1' was provided without its required 'reasoning' item"}, "signature", None),
        (400, {"message": "Function call is missing a thought_signature"}, "signature", None),
        (429, {"message": "Quota", "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}, "final", None),
        (429, {"message": "Spent", "code": "subscription_sharing_usage_limit_exceeded"}, "final", None),
        (403, {"message": "No"}, "final", None),
        (429, {"message": "Spent", "code": "project_spend_limit_exceeded"}, "final", None),
        (429, {"message": "Insufficient balance", "code": "1113"}, "final", None),
        (400, {"message": "Failed to call a function", "code": "tool_use_failed"}, "transient", None),
        (400, {"message": "Request payload size exceeds the limit: 20971520 bytes."}, "bulk", None),
        (400, {"message": "This model's maximum prompt length is 131072 but it has 140000"}, "overflow", 131_072),
        (400, {"message": "input (9000 tokens) is longer than the model's context length (8192)"}, "overflow", 8_192),
        (400, {"message": "`thinking` blocks in the latest assistant message cannot be modified"}, "signature", None),
        (401, {"message": "input item ID does not belong to this connection"}, "signature", None),
    ],
)
def test_errors_are_judged_and_quoted(status, error, fault, window):
    judged = http_error(status, {}, json.dumps({"error": error}).encode())
    assert (judged.fault, judged.window) == (fault, window) and error["message"] in str(judged)


def test_headers_say_whether_and_when_to_retry(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 0)
    waits = [{"retry-after-ms": "1500", "retry-after": "9"}, {"retry-after": "Thu, 01 Jan 1970 00:00:20 GMT"}]
    waits += [{"retry-after": nonsense} for nonsense in ("soon", "nan", "-1")]
    assert [http_error(429, headers, b"").wait for headers in waits] == [1.5, 20, None, None, None]
    assert http_error(429, {}, b'{"error": {"details": [{"retryDelay": "12s"}]}}').wait == 12
    assert http_error(500, {"x-should-retry": "false"}, b"<html>").fault == "final"
    assert http_error(400, {"x-should-retry": "true"}, b"").fault == "transient"


def test_an_error_inside_a_stream_is_retried_unless_it_is_ours():
    errors = {"type": "api_error"}, {"type": "invalid_request_error"}, {"code": 402}, "gone"
    assert [stream_error({"error": error}).fault for error in errors] == ["transient", "final", "final", "transient"]


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        *((code, "final") for code in ("bio_policy", "misalignment_policy_violation", "data_residency_mismatch")),
        *((code, "image") for code in ("invalid_base64_image", "image_too_large")),
        *((code, "transient") for code in ("server_error", "subscription_sharing_usage_unavailable")),
    ],
)
def test_a_failed_response_is_judged_by_its_code(code, fault):
    assert stream_error({"error": {"code": code, "message": "No."}}).fault == fault


def test_a_wait_may_be_stated_in_words():
    said = [f"Rate limit reached. Please try again in {wait}." for wait in ("11.5s", "250ms", "20 seconds", "a bit")]
    assert [stream_error({"error": {"message": words}}).wait for words in said] == [11.5, 0.25, 20, None]


def test_what_a_router_relays_is_quoted_and_a_known_cure_is_named():
    relayed = {"error": {"message": "Provider returned error", "metadata": {"raw": "No such tool"}}}
    assert str(http_error(400, {}, json.dumps(relayed).encode())) == "HTTP 400: Provider returned error: No such tool"
    spent = {"error": {"code": "subscription_sharing_usage_limit_exceeded", "message": "Spent"}}
    assert str(stream_error(spent)) == "Spent (see https://chatgpt.com/settings/usage)"
