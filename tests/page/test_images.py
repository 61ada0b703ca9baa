import base64
import io

from PIL import Image
from playwright.sync_api import expect

from tests.support.server import images_in, said

COPY = """([html, bytes]) => navigator.clipboard.write([new ClipboardItem({
    "image/png": new Blob([new Uint8Array(bytes)], { type: "image/png" }),
    ...(html && { "text/html": new Blob([html], { type: "text/html" }),
                  "text/plain": new Blob(["cell"], { type: "text/plain" }) }),
})])"""


def sizes_in(request):
    return [Image.open(io.BytesIO(base64.b64decode(image["source"]["data"]))).size for image in images_in(request)]


def test_a_pasted_image_is_sent_and_pasted_cells_stay_text(window, server):
    Image.new("RGB", (40, 30)).save(data := io.BytesIO(), "PNG")
    for html in ("<table><tr><td>cell</td></tr></table>", ""):
        window.page.evaluate(COPY, [html, list(data.getvalue())])
        window.editor.press("ControlOrMeta+v")
        expect(window.editor).to_have_value("cell")
    expect(window("#attachments img")).to_have_count(1)
    window.editor.press("Enter")
    expect(window.replies).to_have_text("done")
    assert said(server.last) == ["cell"] and sizes_in(server.last) == [(40, 30)]


def test_dropped_images_are_sent_as_they_look_and_another_file_is_refused(window, server, tmp_path):
    files = [tmp_path / name for name in ("turned.JPG", "a jpeg.png", "no suffix", "old.bmp", "notes.txt")]
    (exif := Image.Exif())[0x0112] = 6  # a phone was held upright
    Image.effect_noise((2400, 1200), 80).save(files[0], "JPEG", exif=exif, quality=95)
    for file, format in zip(files[1:], ("JPEG", "PNG", "BMP"), strict=False):
        Image.new("RGB", (40, 30)).save(file, format)
    files[-1].write_text("words")
    browser = window.page.context.new_cdp_session(window.page)
    dragged = {"items": [], "files": list(map(str, files)), "dragOperationsMask": 1}
    for type in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": type, "x": 700, "y": 300, "data": dragged})
    expect(window(".toast")).to_contain_text("notes.txt is not an image")
    expect(window("#attachments img")).to_have_count(4)
    window.editor.press("Enter")
    expect(window.replies).to_have_text("done")
    [(width, height), *rest] = sizes_in(server.last)
    assert height == 2 * width and rest == [(40, 30)] * 3
    assert {image["source"]["media_type"] for image in images_in(server.last)} == {"image/jpeg"}
