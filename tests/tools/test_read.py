import base64
import io
import os
import random
import re
import struct
import tracemalloc
import zlib

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from actors.failures import ToolError
from tests.support.pictures import picture
from zot.tools import read
from zot.tools.images import MAX_ENCODED


def opened(result):
    image = Image.open(io.BytesIO(base64.b64decode(result.content[1].data)))
    assert result.content[1].mime_type == Image.MIME[image.format]
    return image


@pytest.mark.parametrize(
    ("content", "arguments", "text"),
    [
        (b"a\nb\nc", {}, "a\nb\nc"),
        (b"a\nb\nc\n", {"offset": 2, "limit": 2}, "b\nc\n"),
        (b"a\nb\nc\n", {"offset": 2, "limit": 1}, "b\n\n[lines 2-2 shown; continue with offset=3]"),
        (b"a\rb\xe2\x80\xa8c\nd", {"offset": 2}, "d"),
        (b"", {}, "(the file is empty)"),
        (b"\xef\xbb\xbfhi", {}, "hi"),
        (b"caf\xe9", {}, "caf\ufffd"),
        ("\ufeffé\n漢\n".encode("utf-16-be"), {"offset": 2}, "漢\n"),
        (b"<html>404</html>", {}, "<html>404</html>"),
    ],
)
async def test_text(bench, content, arguments, text):
    bench.put("a.png", content)
    assert (await bench.read(path="a.png", **arguments)).text == text


@pytest.mark.parametrize(
    ("content", "arguments", "complaint"),
    [
        (b"a\0b", {}, "binary file of 3 bytes"),
        (b"a\nb\n", {"offset": 3}, "the file has 2 lines"),
        (b"a\nb", {"offset": 9}, "the file has 2 lines"),
        (b"ab\ncdef", {"column": 5}, "past the end of the line"),
        (b"a", {"offset": -5}, "negative"),
        (picture()[:60], {}, "damaged"),
    ],
)
async def test_what_cannot_be_read(bench, content, arguments, complaint):
    bench.put("f", content)
    with pytest.raises(ToolError, match=complaint):
        await bench.read(path="f", **arguments)


@pytest.mark.parametrize(("path", "kind"), [("fifo", "named pipe"), (".", "folder"), ("/dev/zero", "device")])
async def test_only_regular_files_are_opened(bench, path, kind):
    os.mkfifo(bench.folder / "fifo")
    with pytest.raises(ToolError, match=kind):
        await bench.read(path=path)


@given(text=st.text("a漢\n", min_size=1, max_size=200), limit=st.integers(1, 5))
def test_following_the_hints_reads_every_character_once(tmp_path_factory, text, limit):
    path = tmp_path_factory.mktemp("read") / "f"
    path.write_text(text, encoding="utf-8")
    pages, offset, column = [], 1, 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(read, "MAX_BYTES", 10)
        patch.setattr(read, "BLOCK", 7)
        while offset:
            page = trio.run(trio.to_thread.run_sync, read._read, path.open("rb"), offset, limit, column)
            hint = re.search(r"\n(?:\n\[line |\[lines ).*offset=(\d+)(?:, column=(\d+))?\]", page)
            pages.append(page[: hint.start()] if hint else page)
            offset, column = (int(hint[1]), int(hint[2] or 1)) if hint else (0, 0)
    assert "".join(pages) == text


async def test_memory_stays_flat_deep_in_a_file_and_in_a_line(bench):
    bench.put("f", b"some line\n" * 3_000_000 + b"y" * 5_000_000 + b"END")
    tracemalloc.start()
    first, last = [(await bench.read(path="f", offset=3_000_001, column=column)).text for column in (1, 5_000_000)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(first) < 52_000 and first.endswith("column=51201]") and last == "yEND" and peak < 8_000_000


async def test_a_name_that_only_looks_the_same_is_found_unless_it_is_ambiguous(bench):
    bench.put("Shot 9\u202fAM.txt", "narrow")
    assert (await bench.read(path="Shot 9 AM.txt")).text == "narrow"
    bench.put("Shot 9\u00a0AM.txt", "no-break")
    with pytest.raises(ToolError, match="does not exist"):
        await bench.read(path="Shot 9 AM.txt")
    bench.put("Shot 9 AM.txt", "exact")
    assert (await bench.read(path="Shot 9 AM.txt")).text == "exact"


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture(format="JPEG", exif=exif)


@pytest.mark.parametrize(
    ("content", "format", "size"),
    [
        (picture(format="JPEG"), "JPEG", (64, 48)),
        (picture(format="GIF"), "PNG", (64, 48)),
        (picture(dpi=(72, 72)).replace(b"pHYs\0", b"pHYs\1"), "PNG", (64, 48)),  # a bad checksum on an extra
        (picture(format="WEBP", mode="RGBA"), "PNG", (64, 48)),
        (picture((9_000, 900)), "PNG", (2_000, 200)),
        (picture((500, 5_000), "JPEG", "CMYK"), "JPEG", (200, 2_000)),
        (sideways(), "JPEG", (48, 64)),
    ],
    ids=["jpeg", "gif", "blemished", "webp", "wide", "cmyk", "sideways"],
)
async def test_images_are_known_by_content_and_made_to_fit(bench, content, format, size):
    bench.put("f.txt", content)
    image = opened(await bench.read(path="f.txt"))
    assert (image.format, image.size) == (format, size)
    assert image.convert("RGB").getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=9)


async def test_an_image_with_too_many_bytes_is_shrunk(bench):
    Image.frombytes("RGBA", (1_400, 1_400), random.Random(0).randbytes(4 * 1_400**2)).save(bench.folder / "f.png")
    result = await bench.read(path="f.png")
    assert len(result.content[1].data) <= MAX_ENCODED and opened(result).size == (1_400, 1_400)


async def test_an_image_past_the_limits_is_refused_before_it_is_decoded(bench):
    header = b"IHDR" + struct.pack(">II5B", 20_000, 20_000, 8, 2, 0, 0, 0)
    bench.put("vast", (small := picture())[:12] + header + zlib.crc32(header).to_bytes(4) + small[33:])
    with pytest.raises(ToolError, match="150 megapixels"):
        await bench.read(path="vast")
    os.truncate(bench.put("heavy", small), 1 << 32)
    with pytest.raises(ToolError, match="larger than 64 MiB"):
        await bench.read(path="heavy")
