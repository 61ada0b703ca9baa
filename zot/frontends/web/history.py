"""A session's messages for a client that follows it, a page at a time and from the end."""

import math
from collections.abc import Sequence

from attrs import frozen

from actors.messages import Message
from zot.fields import get
from zot.frontends.web.frames import message_object
from zot.frontends.wire import Frame
from zot.text import json_bytes


@frozen
class Paging:
    max_messages: float = math.inf
    max_bytes: float = math.inf

    def page(self, messages: Sequence[Message], end: int) -> Frame:
        """The last messages before `end`. It ends with the one that reaches a limit, but no result lacks its call."""
        page, size, first = list[Frame](), 0, end
        while first and (
            (len(page) < self.max_messages and size < self.max_bytes) or (page and page[-1]["role"] == "tool")
        ):
            page.append(message_object(messages[first := first - 1]))
            size += len(json_bytes(page[-1])) if self.max_bytes < math.inf else 0
        return {"messages": page[::-1], "earlier": first}


def paging_in(request: Frame) -> Paging:
    limits = [get(request, name, 0) for name in ("max_messages", "max_bytes")]
    if min(limits) < 0:
        raise ValueError("max_messages and max_bytes cannot be negative")
    return Paging(*(limit or math.inf for limit in limits))
