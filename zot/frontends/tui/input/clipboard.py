"""Takes an image from the system's clipboard. Run it through `offload`."""

import io

from PIL import Image, ImageGrab


def grab_image() -> bytes:
    """Empty if there is none. xclip gives what it holds whatever is asked for, so that may well be text."""
    try:
        found = ImageGrab.grabclipboard()
        if isinstance(found, list):  # files, as a file manager copies them
            found = Image.open(found[0]) if found else None
    except NotImplementedError, OSError:
        return b""
    if found is None:
        return b""
    found.save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()
