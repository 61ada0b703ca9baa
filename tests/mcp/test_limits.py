"""The stated limits on what a server sends."""

import base64
import io

from PIL import Image as Picture

from actors.messages import Image
from tests.mcp.fake import ANYTHING
from tests.mcp.support import fake
from zot import content
from zot.mcp import links, remote


async def test_too_long_a_message_fails_its_call_alone(session, web, tmp_path, monkeypatch):
    for module in (links, remote):
        monkeypatch.setattr(module, "MAX_MESSAGE", 1 << 20)
    web.routes["/large"] = 200, {"padding": "x" * (1 << 20)}
    entries = {"near": fake(tmp_path, tools=["flood", "echo"]), "far": {"url": f"{web.url}/large"}}
    async with session(mcp_servers=entries) as seat:
        assert "more than 1 MiB" in await seat.use("mcp__near__flood", lines=100_000)
        assert await seat.use("mcp__near__echo") == "echo {}"
        assert "far sent a message of more than 1 MiB" in seat.notices


async def test_too_many_tools_are_refused(session, tmp_path):
    tools = [{"name": f"t{number}", "inputSchema": ANYTHING} for number in range(10_001)]
    async with session(mcp_servers={"hub": fake(tmp_path, tools=tools)}) as seat:
        await seat.turn()
        assert "hub lists more than 10,000 tools" in seat.notices and not seat.offered


async def test_images_past_the_most_are_saved(session, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "MAX_IMAGES", 1)
    Picture.new("RGB", (4, 4)).save(buffer := io.BytesIO(), "PNG")
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(buffer.getvalue()).decode()}
    async with session(mcp_servers={"hub": fake(tmp_path, tools=["give"])}) as seat:
        (result,) = await seat.turn(("mcp__hub__give", {"result": {"content": [image] * 2}}))
    assert sum(isinstance(part, Image) for part in result.content) == 1 and "saved as" in result.text


def test_a_long_challenge_is_read_at_once():
    assert remote._challenge(f'Bearer {"x" * 1_000_000}, scope="a"') == {"scope": "a"}
