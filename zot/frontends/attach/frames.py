"""From the frames of a session that is followed back to the values that they were made from."""

from attrs import AttrsInstance, fields_dict

from actors import events as e
from actors.commands import Compact, Prompt, Work
from actors.messages import Block, FileState, Image, Message, ModelInfo, Reasoning, Text, ToolCall, ToolResult, Usage
from zot.display import plural
from zot.frontends.state import State
from zot.frontends.web.frames import AS_THEY_ARE
from zot.frontends.wire import Frame


def to_value[T: AttrsInstance](kind: type[T], frame: Frame) -> T:
    """A newer server may send more keys."""
    return kind(**{name: frame[name] for name in fields_dict(kind) if name in frame})


def to_event(frame: Frame) -> e.Event | None:
    """None for a frame that no screen needs."""
    match frame:
        case {"type": "text_delta", "delta": text}:
            return e.TextDelta(text)
        case {"type": "reasoning_delta", "delta": text}:
            return e.ReasoningDelta(text)
        case {"type": "assistant_start"}:
            return e.ReplyStarted()
        case {"type": "tool_use_start", "id": id, "name": name}:
            return e.CallStarted(id, name)
        case {"type": "tool_use_args", "id": id, "delta": text}:
            return e.CallDelta(id, text)
        case {"type": "user_message" | "note"}:
            return e.UserMessage(to_message(frame))
        case {"type": "assistant_message"}:
            return e.AssistantMessage(to_message(frame))
        case {"type": "retry", "error": error, "delay_ms": delay}:
            return e.Retrying(error, delay / 1000)
        case {"type": "turn_end", "stop": stop} if not frame.get("retrying"):
            return e.ReplyEnded(stop)
        case {"type": "tool_start"}:
            return e.ToolStarted(_to_call(frame))
        case {"type": "tool_progress", "id": id, "text": text}:
            return e.ToolProgress(id, text)
        case {"type": "tool_result"}:
            return e.ToolFinished(_to_result(frame))
        case {"type": "approval_request"}:
            return _to_approval(frame)
        case {"type": "approval_settled", "approval_id": id, "choice": choice}:
            return e.ApprovalSettled(id, choice)
        case {"type": "started"}:
            return e.Started(_to_work(frame))
        case {"type": "withdrawn"}:
            return e.Withdrawn(_to_work(frame))
        case {"type": "done", "prompt_id": id, "reason": reason, "usage": usage, "cumulative": total}:
            return e.Done(id, reason, frame.get("error", ""), _to_usage(usage), _to_usage(total))
        case {"type": "compact_start", "tokens": tokens}:
            return e.Compacting(tokens)
        case {"type": "compact_done", "summary": summary, "tokens": tokens}:
            return e.Compacted(summary, tokens)
        case {"type": "cleared"}:
            return e.Cleared()
        case {"type": "rewound", "message": text}:
            return e.Rewound(Message("user", (Text(text),)))
        case {"type": "notice", "message": text}:
            return e.Notice(text)
        case {"type": "ext_notify", "extension": source, "level": level, "message": text}:
            return e.Noted(source, level, text)
        case {"type": "ext_clear_notes", "extension": source}:
            return e.NotesCleared(source)
        case {"type": "panel", "panel_id": id, "title": title, "lines": lines, "footer": footer}:
            return e.PanelDrawn(id, title, tuple(lines), footer)
        case {"type": "panel_close", "panel_id": id}:
            return e.PanelClosed(id)
    return None


def catching_up(snapshot: Frame) -> list[e.Event]:
    """What is to be shown after a snapshot's messages."""
    notices = []
    if earlier := snapshot["earlier"]:
        notices.append(f"{plural(earlier, 'earlier message')} not fetched; /export writes the whole session")
    if error := (snapshot["ended"] or {}).get("error"):
        notices.append(error)
    return [*map(e.Notice, notices), *filter(None, map(to_event, snapshot["backlog"]))]


def to_message(frame: Frame) -> Message:
    return Message(frame["role"], tuple(map(_to_block, frame["content"])), frame["meta"], frame["time"])


def to_state(frame: Frame) -> State:
    model = frame["model"]
    return State(
        **{name: frame[name] for name in AS_THEY_ARE},
        model=ModelInfo(model["provider"], model["id"], model["context_window"], priced=model["priced"]),
        running=frame["running"] and _to_work(frame["running"]),
        queued=tuple(map(_to_work, frame["queued"])),
        approvals=tuple(map(_to_approval, frame["approvals"])),
        total=_to_usage(frame["usage"]),
        context=frame["context_tokens"],
    )


def _to_block(frame: Frame) -> Block:
    match frame["type"]:
        case "tool_call":
            return _to_call(frame)
        case "tool_result":
            return _to_result(frame)
        case "reasoning":
            return Reasoning(frame["text"])
    return _to_part(frame)


def _to_part(frame: Frame) -> Text | Image:
    return Image(frame["mime_type"], frame["data"]) if frame["type"] == "image" else Text(frame["text"])


def _to_call(frame: Frame) -> ToolCall:
    return ToolCall(frame["id"], frame["name"], frame["args"] or {})


def _to_result(frame: Frame) -> ToolResult:
    file = FileState("", "", frame["diff"]) if "diff" in frame else None
    return ToolResult(frame["call_id"], tuple(map(_to_part, frame["content"])), frame["is_error"], file)


def _to_approval(frame: Frame) -> e.ApprovalAsked:
    return e.ApprovalAsked(frame["approval_id"], _to_call(frame), frame["preview"], frame["doubt"])


def _to_work(frame: Frame) -> Work:
    if frame.get("compact"):
        return Compact(id=frame["prompt_id"])
    return Prompt(frame["message"], steer=frame["steer"], id=frame["prompt_id"], label=frame.get("label", ""))


def _to_usage(frame: Frame) -> Usage:
    return Usage(*(frame[name] for name in ("input", "output", "cache_read", "cache_write", "cost_usd")))
