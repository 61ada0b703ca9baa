import random

import pytest
from playwright.sync_api import expect

from tests.support.damage import ROUNDS
from tests.support.server import Server, bash, say

DRAW = """async texts => {
    const { Markdown, markdown } = await import("./js/markdown/blocks.js");
    const shape = node => node.nodeType === Node.TEXT_NODE ? node.data : node.matches("figcaption") ? ""
        : node.matches("span, div") ? inside(node) : `<${node.localName}>${inside(node)}</>`;
    const inside = node => [...node.childNodes].map(shape).join("");
    const typed = text => [...text].reduce((drawn, character) => drawn.feed(character), new Markdown()).element;
    return texts.map(text => [shape(markdown(text)), markdown(text).outerHTML === typed(text).outerHTML]);
}"""
AS_WRITTEN = [
    "src/*.py and tests/*.py",
    "*.py and src/*.js",
    "**/*.py and src/**/*.js",
    "__init__.py and __main__",
    "2*3*4, 2**3**4 and 2 * 3 * 4",
    "f(*args, **kwargs), snake_case_name, _private and _other",
    r"C:\Users\me\_notes and \d+\.\d",
    "<b>&amp;</b> a[i](x) #7",
    "[run](javascript:alert(1)) [file](file:///etc/passwd) [here](/rpc)",
    "a | b",
]
SHAPES = {
    **{text: f"<p>{text}</>" for text in AS_WRITTEN},
    "**a *b* `c**`** _d_ ~~e~~": "<p><strong>a <em>b</> <code>c**</></> <em>d</> <del>e</></>",
    r"\*a\* b\_c": "<p>*a* b_c</>",
    "这是**粗体**字 ***x***": "<p>这是<strong>粗体</>字 <em><strong>x</></></>",
    "# T\r\none\r\ntwo\r\n\r\n---": "<h2>T</><p>one\ntwo</><hr></>",
    "- a\n  - b\n\n- [x] c\nd": "<ul><li><p>a</><ul><li><p>b</></></></><li><input></><p>c</></></><p>d</>",
    "1. a\n   ```sh\n   # b\n\n     c\n   ```\n2. d": (
        "<ol><li><p>a</><figure><pre><code># b\n\n  c\n</></></></><li><p>d</></></>"
    ),
    "> a\n> - b\n\nc": "<blockquote><p>a</><ul><li><p>b</></></></><p>c</>",
    "````\n```\n**a**\n````\nb": "<figure><pre><code>```\n**a**\n</></></><p>b</>",
    "x\n| a | b |\n|--|-:|\n| `c|d` | e\\|f |\n|| g |": (
        "<p>x</><table><thead><tr><th>a</><th>b</></></>"
        "<tbody><tr><td><code>c|d</></><td>e|f</></><tr><td></><td>g</></></></>"
    ),
    "[bank.example](https://bank.example@other.example/x)": "<p><a>bank.example</> <bdi>(other.example/x)</></>",
    "(see https://a.example/b_(c)_d).": "<p>(see <a>https://a.example/b_(c)_d</>).</>",
    "[me](mailto:me@a.example)": "<p><a>me</> <bdi>(me@a.example)</></>",
}

BITS = [
    *("*", "**", "_", "~~", "`", "```", "~~~", "\n", "\n\n", "\r\n", "\r", "\t", "  ", " ", "\u2028", *"字" * 4),
    *("> ", "- ", "1. ", "[x] ", "# ", "|", "\n|-|:-:|\n", "---", "\\", "js\n", "/*", '"', "[", "]", "![", "](", ")"),
    *("](https://a.example/b)", "https://a.example/", "](javascript:alert(1))", "<", ">", "&lt;", "<img onerror=a>"),
]
INSPECT = """async texts => {
    const { Markdown, markdown } = await import("./js/markdown/blocks.js");
    const OURS = `p, span, div, h2, h3, h4, h5, h6, hr, ul, ol, li, input, blockquote, table, table *, figure, figure *,
        code, em, strong, del, bdi, a[href^='https:']`;
    const words = text => text.split(/字|%E5%AD%97|xn--/).length;
    return texts.filter(text => {
        const whole = markdown(text);
        const typed = [...text].reduce((drawn, character) => drawn.feed(character), new Markdown()).element;
        const foreign = whole.querySelector(`img, [onerror], :not(${OURS})`);
        return foreign || whole.outerHTML !== typed.outerHTML || words(whole.innerHTML) < words(text);
    });
}"""


@pytest.fixture
def elsewhere():
    with Server() as server:
        yield server


def test_markdown_has_the_same_shape_whole_as_a_character_at_a_time(window):
    drawn = window.page.evaluate(DRAW, list(SHAPES))
    assert dict(zip(SHAPES, drawn, strict=True)) == {text: [shape, True] for text, shape in SHAPES.items()}
    drawn = "text => import('./js/markdown/blocks.js').then(({ markdown }) => markdown(text).textContent)"
    assert window.page.evaluate(drawn, "*a* " * 5_001) == "*a* " * 5_001
    dice = random.Random(1)
    texts = ["".join(dice.choices(BITS, k=dice.randrange(25))) for _ in range(300 * ROUNDS)]
    assert min(window.page.evaluate(INSPECT, texts), key=len, default=None) is None


def test_model_text_never_becomes_markup_or_fetches_anything(web, window, server, elsewhere):
    url = elsewhere.url
    markup = f'<img src="{url}/a" onerror="alert(1)"><script src="{url}/b"></script><iframe src="{url}/c"></iframe>'
    places = ["{}", "# {}", "- {}", "| {} |\n|-|", "```{}\n{}\n```", "[{}](javascript:alert(1))"]
    text = "\n\n".join(place.replace("{}", markup) for place in places) + f"\n\n![cat]({url}/d) ![own](icon-512.png)"
    server.script = [say(text, thought=markup, calls=bash(f"echo '{markup}'").calls)]
    window.talk(markup)
    for _ in ("live", "from a snapshot"):
        window("summary").click()
        expect(window("details .markdown")).to_have_text(markup)
        expect(window(".call pre")).to_have_text(markup)
        expect(window.replies.first.locator("p").first).to_have_text(markup)
        expect(window("nav a")).to_contain_text("<img")
        expect(window(":is(#transcript, nav, #title) :is(img, script, iframe, [onerror])")).to_have_count(0)
        expect(window(".reply a", has_text="Image: cat")).to_have_attribute("href", f"{url}/d")
        assert all(link.get_attribute("href").startswith(url) for link in window("#transcript a").all())
        window.reload()
    assert not elsewhere.visits
    assert not [each for each in window.requests if not each.startswith(web.origin) or "512" in each]


def test_a_long_code_block_is_drawn_once_coloured_and_copied_whole(window, server):
    lines = [f'x{n} = f({n}, "a")  # b\n' for n in range(5_000)]
    server.script = [say("```python\n", *("".join(lines[n : n + 50]) for n in range(0, 5_000, 50)), "```", pace=0.005)]
    window.page.evaluate("""() => { window.removed = 0; new MutationObserver(changes => changes.forEach(change =>
        removed += change.removedNodes.length)).observe(transcript, { childList: true, subtree: true }) }""")
    window.send("go")
    expect(window(".reply footer")).to_be_in_viewport()
    assert window.page.evaluate("removed") < 10
    assert window(".chunk > span").last.locator("span").all_inner_texts() == ["f", "4999", '"a"', "# b"]
    window("figcaption button").click()
    expect(window("#announcer")).to_have_text("Copied")
    assert window.page.evaluate("navigator.clipboard.readText()") == "".join(lines).rstrip()
