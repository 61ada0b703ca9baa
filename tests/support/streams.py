"""A scripted reply as each dialect streams it. Every one spends 10 output tokens."""

import json

SIGNATURE = "SIG"
GEMINI_SIGNATURE = "U0lH"  # base64, as Google's SDK decodes it


def anthropic_events(reply):
    def event(kind, **data):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"

    blocks = []
    if reply.thought:
        deltas = [
            {"type": "thinking_delta", "thinking": reply.thought},
            {"type": "signature_delta", "signature": SIGNATURE},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": text} for text in reply.text]))
    for call in reply.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(call.raw)]
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))
    usage = {"input_tokens": reply.input_tokens, "cache_read_input_tokens": reply.cached, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield event("message_start", message=message)
    for index, (block, deltas) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=block)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    stop = {"length": "max_tokens"}.get(reply.stop, reply.stop) or ("tool_use" if reply.calls else "end_turn")
    yield event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 10})
    yield event("message_stop")


def chat_events(reply):
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}

    def chunk(delta, finish=None):
        return f"data: {json.dumps({**head, 'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"

    yield chunk({"role": "assistant", "content": None})
    if reply.thought:
        yield chunk({"reasoning_content": reply.thought})
    yield from (chunk({"content": text}) for text in reply.text)
    for index, call in enumerate(reply.calls):
        start = {"index": index, "id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}}
        yield chunk({"tool_calls": [start]})
        for piece in _pieces(call.raw):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, reply.stop or ("tool_calls" if reply.calls else "stop"))
    usage = {"prompt_tokens": reply.input_tokens + reply.cached, "completion_tokens": 10}
    usage |= {"total_tokens": sum(usage.values()), "prompt_tokens_details": {"cached_tokens": reply.cached}}
    yield f"data: {json.dumps({**head, 'choices': [], 'usage': usage})}\n\ndata: [DONE]\n\n"


def responses_events(reply):
    numbers, output = iter(range(10**9)), []

    def event(kind, **data):
        data |= {"type": f"response.{kind}", "sequence_number": next(numbers)}
        return f"event: response.{kind}\ndata: {json.dumps(data)}\n\n"

    def item(start, end, *steps):
        place = {"output_index": len(output)}
        yield event("output_item.added", item=start, **place)
        yield from (event(kind, item_id=start["id"], **place, **data) for kind, data in steps)
        output.append(start | end)
        yield event("output_item.done", item=output[-1], **place)

    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    alone = "" if reply.thought else "_alone"  # the host knows by an item's id whether reasoning came before it
    yield event("created", response=response)
    if reply.thought:
        summary = {"type": "summary_text", "text": reply.thought}
        yield from item(
            {"type": "reasoning", "id": "rs_1", "summary": []},
            {"summary": [summary], "encrypted_content": SIGNATURE},
            ("reasoning_summary_part.added", {"summary_index": 0, "part": summary | {"text": ""}}),
            ("reasoning_summary_text.delta", {"summary_index": 0, "delta": reply.thought}),
        )
    if reply.text:
        part = {"type": "output_text", "text": "", "annotations": []}
        yield from item(
            {"type": "message", "id": f"msg_1{alone}", "role": "assistant", "status": "in_progress", "content": []},
            {"status": "completed", "phase": "commentary", "content": [part | {"text": "".join(reply.text)}]},
            ("content_part.added", {"content_index": 0, "part": part}),
            *(("output_text.delta", {"content_index": 0, "delta": text, "logprobs": []}) for text in reply.text),
        )
    for call in reply.calls:
        ids = {"id": f"fc_{call.id}{alone}", "call_id": call.id}
        yield from item(
            {"type": "function_call", **ids, "name": call.name, "arguments": ""},
            {"arguments": call.raw, "status": "completed"},
            *(("function_call_arguments.delta", {"delta": piece}) for piece in _pieces(call.raw)),
        )
    usage = {"input_tokens": reply.input_tokens + reply.cached, "output_tokens": 10}
    usage |= {"total_tokens": sum(usage.values()), "output_tokens_details": {"reasoning_tokens": 0}}
    response |= {"output": output, "usage": usage | {"input_tokens_details": {"cached_tokens": reply.cached}}}
    if reply.stop:
        response["incomplete_details"] = {"reason": {"length": "max_output_tokens"}.get(reply.stop, reply.stop)}
    yield event("incomplete" if reply.stop else "completed", response=response)


def gemini_events(reply):
    def chunk(*parts, usage=None, **more):
        candidate = {"content": {"role": "model", "parts": parts}, **more}
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage or {}})}\r\n\r\n"

    signed = {"thoughtSignature": GEMINI_SIGNATURE}
    if reply.thought:
        yield chunk({"text": reply.thought, "thought": True})
    yield from (chunk({"text": text}) for text in reply.text)
    for index, call in enumerate(reply.calls):
        function = {"id": call.id, "name": call.name, "args": json.loads(call.raw or "{}")}
        yield chunk({"functionCall": function, **(signed if index == 0 else {})})
    usage = {"promptTokenCount": reply.input_tokens + reply.cached, "cachedContentTokenCount": reply.cached}
    yield chunk(
        {"text": "", **(signed if reply.thought and not reply.calls else {})},
        usage=usage | {"candidatesTokenCount": 6, "thoughtsTokenCount": 4},
        finishReason={"length": "MAX_TOKENS"}.get(reply.stop, reply.stop) or "STOP",
    )


def ollama_events(reply):
    def line(done=False, more=(), **message):
        return (
            json.dumps({"message": {"role": "assistant", "content": "", **message}, "done": done, **dict(more)}) + "\n"
        )

    if reply.thought:
        yield line(thinking=reply.thought)
    yield from (line(content=text) for text in reply.text)
    for call in reply.calls:
        function = {"name": call.name, "arguments": json.loads(call.raw or "{}")}
        yield line(tool_calls=[{"id": call.id, "function": function}])
    counts = {"prompt_eval_count": reply.input_tokens + reply.cached, "eval_count": 10}
    yield line(True, {"done_reason": reply.stop or "stop", **counts})


def _pieces(text, size=64):
    return [text[at : at + size] for at in range(0, len(text), size)]


STREAMS = {
    "anthropic": anthropic_events,
    "chat": chat_events,
    "responses": responses_events,
    "gemini": gemini_events,
    "ollama": ollama_events,
}
