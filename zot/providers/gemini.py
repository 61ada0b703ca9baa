"""Google's Gemini dialect. A signature may sit on any part of a reply, and goes back on that part."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import SplitResult, quote

from actors.commands import Level
from actors.events import ReasoningDelta, Stop, TextDelta
from actors.failures import ModelError
from actors.messages import Block, Image, Message, Reasoning, Text, ToolCall, Usage
from actors.ports import Piece, Request, Signed, Tagged
from zot.fields import text_at
from zot.providers.decoder import Decoder, Json, amount, inclusive_usage, whole_call
from zot.providers.dialect import BUDGETS, IMAGES_FOLLOW, Dialect, envelope, pack, safe_id, unpack
from zot.providers.schemas import without_const

UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in, for a call that another model made
MAX_BUDGET = 24_576  # the most that every 2.5 model takes
STOPS: dict[str, Stop] = {"STOP": "end", "MAX_TOKENS": "length", "CONTINUATION": "length"}
WORTH_A_RETRY = (
    "MALFORMED_RESPONSE",
    "MALFORMED_FUNCTION_CALL",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "OTHER",
)


class Gemini(Dialect):
    def url(self, path: str) -> SplitResult:
        base = self.host.url
        root = base.path.rstrip("/")
        if self.host.api_version or not root:
            root = f"{root.removesuffix('/v1beta')}/{self.host.api_version or 'v1beta'}"
        return base._replace(path=root + path)

    def endpoint(self) -> SplitResult:
        url = self.url(f"/models/{quote(self.model.id.removeprefix('models/'))}:streamGenerateContent")
        return url._replace(query="&".join(filter(None, (url.query, "alt=sse"))))

    def headers(self, key: str, login: bool) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    @property
    def _modern(self) -> bool:
        """From Gemini 3 on, calls need ids and signatures, and a result can hold images."""
        return self.model.id.removeprefix("models/").startswith("gemini-") and self.listing.adaptive

    def translate(self, message: Message) -> list[Json]:
        if message.role == "tool":
            return self._results(message)
        parts = [part for block in self.blocks(message) for part in self._parts(block)]
        if self._modern and (first := next((part for part in parts if "functionCall" in part), None)):
            first.setdefault("thoughtSignature", UNSIGNED)
        return [{"role": "model" if message.role == "assistant" else "user", "parts": parts}] if parts else []

    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        config: Json = {name.replace("_p", "P"): value for name, value in self.sampling(request.reasoning).items()}
        if self.listing.limit:
            config["maxOutputTokens"] = self.listing.limit
        if self.asks_reasoning(request):
            config["thinkingConfig"] = self._thinking(request.reasoning)
        fields: Json = {"generationConfig": config}
        if system := request.preamble.system:
            fields["systemInstruction"] = {"parts": [{"text": system}]}
        if tools := request.preamble.tools:
            functions = [
                {"name": t.name, "description": t.description, "parametersJsonSchema": without_const(self.schema(t))}
                for t in tools
            ]
            fields["tools"] = [{"functionDeclarations": functions}]
        return envelope(fields, "contents", messages)

    def decoder(self) -> Decoder:
        return _Decoder()

    def asks_reasoning(self, request: Request) -> bool:
        """At any level, as the host shows none unless it is asked to."""
        return self.model.reasoning and not self.refuses("reasoning", request.reasoning)

    def _thinking(self, level: Level) -> Json:
        if (effort := self.effort(level)) == "disabled":
            return {"thinkingBudget": 0}
        if not effort:
            return {"includeThoughts": True}
        if self.listing.adaptive:
            return {"includeThoughts": True, "thinkingLevel": effort.upper()}
        return {"includeThoughts": True, "thinkingBudget": min(BUDGETS.get(level, BUDGETS["minimum"]), MAX_BUDGET)}

    def _parts(self, block: Block) -> list[Json]:
        match block:
            case Text(text, signature):
                return _signed_text(text, unpack(signature).get("spans"))
            case Image():
                return [_inline(block)]
            case Reasoning(text, signature, redacted):
                return [
                    {**({"text": ""} if redacted else {"text": text, "thought": True}), "thoughtSignature": signature}
                ]
            case ToolCall(id, name, arguments, _, signature):
                call = {"functionCall": {**self._id(id), "name": name, "args": arguments}}
                return [{**call, "thoughtSignature": signature} if signature else call]
        return []

    def _results(self, message: Message) -> list[Json]:
        answers: list[Json] = []
        later: list[Image] = []
        for result in message.results:
            text, images = self.output(result)
            response = {"error" if result.is_error else "output": text}
            answer: Json = {**self._id(result.call_id), "name": self.name_of(result), "response": response}
            if images and self._modern:
                answer["parts"] = list(map(_inline, images))
            else:
                later += images
            answers.append({"functionResponse": answer})
        shown = [{"role": "user", "parts": [{"text": IMAGES_FOLLOW.text}, *map(_inline, later)]}] if later else []
        return [{"role": "user", "parts": answers}, *shown]

    def _id(self, call_id: str) -> Json:
        return {"id": safe_id(call_id)} if self._modern else {}


def _inline(image: Image) -> Json:
    return {"inlineData": {"mimeType": image.mime_type, "data": image.data}}


def _signed_text(text: str, spans: Sequence[tuple[int, int, str]] | None) -> list[Json]:
    """The transcript keeps a run of text whole. Here the pieces that came with a signature stand alone again."""
    parts: list[Json] = []
    done = 0
    with suppress(TypeError, ValueError):  # a session file may have been edited
        for start, end, signature in spans or ():
            parts += {"text": text[done:start]}, {"text": text[start:end], "thoughtSignature": signature}
            done = end
    return [part for part in (*parts, {"text": text[done:]}) if part != {"text": ""}]


class _Decoder(Decoder):
    def __init__(self) -> None:
        self._length = 0  # of the run of text that is open
        self._spans: list[tuple[int, int, str]] = []  # its pieces that have a signature
        self._called = False
        self._token = ""  # from which the reply can be continued; it may come long before it is needed
        self._spent = {""}

    def _read(self, event: Json) -> Iterator[Piece]:
        candidate = (event.get("candidates") or [{}])[0]
        for part in (candidate.get("content") or {}).get("parts") or ():
            yield from self._part(part, text_at(part, "thoughtSignature"))
        if amount(counts := event.get("usageMetadata"), "promptTokenCount"):
            yield _usage(counts)
        self._token, reason = text_at(candidate, "continuationToken") or self._token, candidate.get("finishReason")
        if blocked := text_at(event, "promptFeedback", "blockReason"):
            self.stop, self.objection = "refusal", f"the prompt was blocked ({blocked})"
        elif reason == "CONTINUATION" and self._token not in self._spent:
            self._spent.add(self._token)
            self.again = {"continuationToken": self._token}
        elif reason and reason != "FINISH_REASON_UNSPECIFIED":
            yield from self._end_text()
            self._finish(reason, text_at(candidate, "finishMessage"))

    def _part(self, part: Json, signature: str) -> Iterator[Piece]:
        text = part.get("text") or ""
        if call := part.get("functionCall"):
            yield from self._end_text()
            self._called = True
            yield from whole_call(call.get("id"), call["name"], call.get("args"), signature)
        elif part.get("thought"):
            yield from self._end_text()
            if text:
                yield ReasoningDelta(text)
            if signature:
                yield Signed(signature)
        elif text or self._length:
            if signature:
                self._spans.append((self._length, self._length + len(text), signature))
            self._length += len(text)
            if text:
                yield TextDelta(text)
        elif signature:
            yield Signed(signature, redacted=True)

    def _end_text(self) -> Iterator[Piece]:
        if self._spans:
            yield Tagged(pack({"spans": self._spans}))
        self._length, self._spans = 0, []

    def _finish(self, reason: str, detail: str) -> None:
        """The stream has no end marker, and usage may yet follow, so it is read until it closes."""
        complaint = f"the reply ended with {reason} {detail[:200]}".strip()
        if reason == "MISSING_THOUGHT_SIGNATURE":
            raise ModelError(complaint, "signature")
        if reason in WORTH_A_RETRY:
            raise ModelError(complaint, "transient")
        self.stop = "tool_use" if reason == "STOP" and self._called else STOPS.get(reason, "refusal")
        self.objection = complaint


def _usage(counts: object) -> Usage:
    output = amount(counts, "candidatesTokenCount") + amount(counts, "thoughtsTokenCount")
    return inclusive_usage(amount(counts, "promptTokenCount"), output, amount(counts, "cachedContentTokenCount"))
