"""Image files, as bytes."""

import io

from PIL import Image


def picture(size=(64, 48), format="PNG", mode="RGB", **options):
    Image.new("RGB", size, "red").convert(mode).save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def noise(format="PNG", size=(240, 120)):
    """One that does not compress, and is unlike any other."""
    Image.effect_noise(size, 50).save(buffer := io.BytesIO(), format)
    return buffer.getvalue()
