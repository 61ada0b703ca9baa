"""Makes an image acceptable to every provider. `fit` is heavy: run it through `offload`."""

import base64
import io
import re
import zlib

MAX_SIDE = 2_000
MAX_ENCODED = 4_500_000  # bytes of base64
MAX_SOURCE = 64 * 1024 * 1024
MAX_PIXELS = 150_000_000
_MAGIC = rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP"
_ORIENTATION = 0x0112


def is_image(start: bytes) -> bool:
    return re.match(_MAGIC, start, re.DOTALL) is not None


def fit(data: bytes) -> tuple[str, str, str]:
    """The media type and base64 of a sound PNG or JPEG within the limits, and a line about its size."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = None  # checked below, with a message of our own
    data = _without_damaged_extras(data)
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
        kind, (width, height) = image.format or "", image.size
        if width * height > MAX_PIXELS:
            raise ValueError(f"the image is {width}x{height}; the most is {MAX_PIXELS // 10**6} megapixels")
        image.draft(None, (MAX_SIDE, MAX_SIDE))  # a large JPEG decodes faster at a fraction of its size
        image.load()
    except OSError, SyntaxError:
        raise ValueError("the image is damaged, or is not a PNG, JPEG, GIF or WebP") from None
    about = f"{kind} image, {width}x{height}"
    plain = kind in ("PNG", "JPEG") and image.mode != "CMYK" and image.getexif().get(_ORIENTATION, 1) == 1
    if plain and max(width, height) <= MAX_SIDE and _fits(data):
        return f"image/{kind.lower()}", base64.b64encode(data).decode(), about

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white
        image = image.convert("I").point(lambda level: level / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L", "I") else "RGB")
    side, format = MAX_SIDE, "JPEG" if kind in ("JPEG", "MPO") else "PNG"
    while True:
        image.thumbnail((side, side))
        if format == "JPEG" and image.mode == "RGBA":
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        image.save(buffer := io.BytesIO(), format, quality=85)
        if _fits(buffer.getvalue()):
            break
        side, format = side * 3 // 4 if format == "JPEG" else side, "JPEG"
    if sorted(image.size) != sorted((width, height)):
        about += f", scaled to {image.width}x{image.height}"
    return f"image/{format.lower()}", base64.b64encode(buffer.getvalue()).decode(), about


def _without_damaged_extras(data: bytes) -> bytes:
    """A PNG's optional chunk with a bad checksum is dropped, as browsers do. Pillow would refuse the image."""
    if not data.startswith(b"\x89PNG"):
        return data
    kept, at = [data[:8]], 8
    while at < len(data) and data[at + 4 : at + 8].isalpha():
        chunk = data[at : (at := at + 12 + int.from_bytes(data[at : at + 4]))]
        if not chunk[4:5].islower() or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
    return b"".join(kept) + data[at:]


def _fits(data: bytes) -> bool:
    return len(data) * 4 / 3 <= MAX_ENCODED
