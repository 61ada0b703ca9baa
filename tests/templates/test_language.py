from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.failures import Failure
from zot.templates.language import Scope, Text, render


def fill(source, input="", markdown=False):
    scope = Scope(datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC), lambda path: f"<{path}>", input)
    return render(Text(source, "here", markdown), scope)


@pytest.mark.parametrize(
    ("source", "input", "result"),
    [
        ("{{date}} {{ time }} {{now}}", "", "2026-03-04 05:06:07 2026-03-04T05:06:07+00:00"),
        ("{{.Input | trim | upper}}!", " a b\n", "A B!"),
        ("{{.Input|lower|indent 2}}", "A\n\nB", "  a\n\n  b"),
        ("{{upper .Input}} {{indent 1 .Env.X}}", "a", "A  <.Env.X>"),
        ("a \n{{- .Input -}}\n b{{/* a } note */}}", "-", "a-b"),
        ('{{"{{"}}x}} {"a": {"b": 1}}', "", '{{x}} {"a": {"b": 1}}'),
        ('{"q": {{.Input}}}', "1", '{"q": 1}'),
        ("{{{.Input}}}", "1", "{1}"),
        ("Be brief.\n", "  indented", "Be brief.\n\n  indented"),
        ("$1 $ARGUMENTS", "a", "$1 $ARGUMENTS\n\na"),
    ],
)
def test_actions(source, input, result):
    assert fill(source, input) == result


@pytest.mark.parametrize(
    ("source", "input", "result"),
    [
        ("Fix $1 in $2.", "12 'my file'", "Fix 12 in my file."),
        ("Fix $1.", "12 don't   be slow", "Fix 12.\n\ndon't   be slow"),
        ("$2|$ARGUMENTS|$@|{{.Input | upper}}", "a", "|a|a|A"),
        ('It costs $100 or $5.50; {{"$1"}}', "", "It costs $100 or $5.50; $1"),
        (
            "${{ secrets.X }} {{#each}} {{ date_of(x) }} {{ on {{date}}",
            "",
            "${{ secrets.X }} {{#each}} {{ date_of(x) }} {{ on 2026-03-04",
        ),
    ],
)
def test_markdown_takes_arguments_and_leaves_other_braces_alone(source, input, result):
    assert fill(source, input, markdown=True) == result


@given(st.lists(st.sampled_from(["{{", "}}", ".Env.X", "date", "$1", "$@", " ", "\\1", "\n", '"'])).map("".join))
def test_input_is_never_expanded(input):
    assert fill("<{{.Input}}>", input) == fill("<$ARGUMENTS>", input, markdown=True) == f"<{input}>"


@given(
    st.lists(st.sampled_from(["{{", "}}", '"', "\\", "|", " ", "-", "/*", "*/", "indent", "²", ".Input", "$1"])).map(
        "".join
    ),
    st.booleans(),
)
def test_any_template_renders_or_says_why_not(source, markdown):
    try:
        assert "words" in fill(source, "words", markdown)
    except Failure as failure:
        assert str(failure).startswith("here: ")  # noqa: PT017


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{Input}}", r"did you mean \.Input\?"),
        ("{{.Input", "is not closed"),
        ("{{if .Input}}x{{end}}", "have no {{if}}"),
        ("{{.Input | title}}", "cannot pipe to `title`"),
        ("{{.Input | indent 9999999999}}", "with N up to 80"),
        ("{{.Input upper}}", "put . between"),
        ("{{}}", "lacks a value"),
    ],
)
def test_a_fault_is_named(source, message):
    with pytest.raises(Failure, match=f"^here: .*{message}"):
        fill(source)


def test_a_template_cannot_multiply_its_input_without_end():
    with pytest.raises(Failure, match="more than 16,000,000 characters"):
        fill("$@" * 200_000, "x" * 1_000_000, markdown=True)
