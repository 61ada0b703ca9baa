"""The shell reader, by examples and beside the real bash."""

import itertools
import os
import random
import shutil
import subprocess

import pytest

from zot.safety.reach import reach, read
from zot.safety.shell import parse


def texts(script):
    return [[word.text for word in command] for command in script.commands]


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("a b 2>&1 c | d >/dev/null && e &", [["a", "b", "c"], ["d"], ["e"]]),
        ("e | f | g\nh 2>&1 | i", [["e"], ["f"], ["g"], ["h"], ["i"]]),
        ("""a 'b; c' "d\\" | $" e\\ f \\\n g#h # i; j\n\\k""", [["a", "b; c", 'd" | $', "e f", "g#h"], ["k"]]),
        ("if a; then (b; ! c); else { d; }; fi", [["a"], ["b"], ["c"], ["d"]]),
        ("a '$(b)' x=1 {} ''", [["a", "$(b)", "x=1", "{}", ""]]),
    ],
)
def test_plain_lines(line, commands):
    script = parse(line)
    assert (texts(script), script.intricate, script.opaque) == (commands, "", "")


@pytest.mark.parametrize(
    "line",
    [
        *("a $(z)", 'a "`z`"', "a <(z)", "a ${x:-$(z)}", "a \"${x:-'$(z)'}\"", "a $((1 + $(z)))", "a > $(z)"),
        *("x=1 z", "x=(1 $(z) 2)", "for x in 1 2; do z; done", "for ((;;)); do z; done", "[[ a < b && $(z) ]]"),
        *("f() { z; }", "function f { z; }", "case a in (b|c) d;; *) z;; esac", "a $(case b in c) z;; esac)"),
        *("a <<E\n`z`\nE", "a <<'E' | b\n'\nE\nz", 'a <<-E\n\t"\n\tE\nz', "a <<< $(z)", ">f z", "z &>/dev/null b"),
        *("for ((;;)) { z; }", "time for x in 1; do z; done", "time -p [[ $(z) ]]"),
        """git commit -m "$(cat <<'E'\nit's (so\nE\n)" && z""",
    ],
)
def test_intricate_lines_are_still_seen_through(line):
    script = reach(parse(line))
    assert script.intricate and not script.opaque and "z" in [words[0] for words in texts(script)]


@pytest.mark.parametrize(
    "line",
    [
        *("env -u A B=1 z", "timeout -s KILL 5s nice -n 3 z", "a | xargs -0 -I {} z {}", "time z", "command z"),
        *("bash -ec 'a; z'", "eval 'a && z'", "find . -exec a {} + -exec z {} \\;", "sudo -u me sh -c 'exec z'"),
        *("trap 'a; z' EXIT", "watch -n 1 'a; z'", "timeout --signal KILL 5 z", "sudo -Eu me z", "env --chdir d z"),
        *("bash -c -o errexit z", "bash --norc -euo pipefail -c z", "time ! z", "sudo -uroot z", "xargs -I{} z"),
        *("eval -- z", "time if z; then a; fi", "coproc N { z; }", "time { z; }", "time (z)"),
        *("time time ! z", "time -p time { z; }", "time time time if z; then a; fi", "time coproc { z; }"),
        *("bash --version; z", ". $VENV/bin/activate; z", "bash -o pipefail script -c '$x'; z"),
    ],
)
def test_programs_that_start_others(line):
    script = reach(parse(line))
    assert not script.opaque and "z" in [words[0] for words in texts(script)]


@pytest.mark.parametrize(
    "line",
    [
        *("$x", "/bin/z?", "{z,a}", "$'z'", 'eval "$x"', 'sh -c "$x"', "a | sh", "env $x", "z\\\nz", 'a "$\\\n(z)"'),
        *("a | bash -euo pipefail", "a | bash --norc", "sh /dev/stdin", "sh <(a)", ". <(a)", "env -S 'z a'"),
        *("xargs -I@ sh -c @", "xargs -i env {}", "xargs sh -c", "let 'x[$(z)]'"),
        *("a 'b", 'a "b', "a `b", "a $(b", "a )", "a >", "x=(a)b z", "(" * 5_000, "a " * 60_000, "env " * 20 + "z"),
    ],
    ids=lambda line: line[:20],
)
def test_what_cannot_be_seen_through(line):
    assert reach(parse(line)).opaque


def test_another_shells_language_is_judged_only_in_bare_words():
    assert not read("git log -n 3", ["/usr/bin/fish", "-c"]).intricate
    assert read("echo '\\'; z; '", ["/usr/bin/fish", "-c"]).opaque


# No program is found, so nothing runs: bash only notes what it looked for.
NOTE = "FUNCNEST=2; command_not_found_handle() { local IFS=$'\\x1f'; printf '%s\\x1e' \"${*//$'\\n'/ }\" >>\"$LOG\"; }"
PIECES = [
    *["a", "b", "c", " ", " ", " ", " a ", " b ", "\n", "; "] * 3,
    *("|", "&&", "||", "&", "'", "'", '"', '"', "\\", "\\\n", "#", "\r", "\t", "=", "*", ",", "!", "-", "2", "[", "]"),
    *("(", ")", "{ ", " }", "{", "}", "$", "$x", "${x", ":-", "$(", "$((", "))", "`", "$'", "<(", "[[ ", " ]]"),
    *(">", " 2>&1", " >/dev/null ", "&>", "<<a\n", "<<'a'\n", "\na\n", "<<<", "if a; then ", "; fi"),
    *("case a in ", "a) ", ";;", " esac", "for x in a; do ", "; done", "$(b)", "'c'", '"a b"', "(c)"),
]


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_bash_runs_nothing_that_was_not_seen(tmp_path):
    chance, plain = random.Random(int(os.environ.get("SEED", 0))), 0
    log, work = tmp_path / "log", tmp_path / "work"
    for _ in range(int(os.environ.get("ROUNDS", 1_000))):
        line = "".join(chance.choices(PIECES, k=chance.randint(2, 12)))
        if (script := reach(parse(line))).opaque:
            continue
        work.mkdir(exist_ok=True)
        log.write_bytes(b"")
        argv, env = [shutil.which("bash"), "-c", f"{NOTE}\n{line}"], {"PATH": str(tmp_path / "none"), "LOG": str(log)}
        subprocess.run(argv, cwd=work, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        for ran in (record.split("\x1f") for record in log.read_bytes().decode().split("\x1e")[:-1]):
            plain += not script.intricate
            assert any(fits(command, ran, whole=not script.intricate) for command in script.commands), (line, ran)
        if os.listdir(work):
            assert script.intricate, line
            shutil.rmtree(work)
    assert plain > 50


def fits(command, ran, whole):
    sure = [word.text.replace("\n", " ") for word in itertools.takewhile(lambda word: word.kind == "literal", command)]
    if not whole:
        return sure[:1] == ran[:1]
    return sure == ran if len(sure) == len(command) else sure == ran[: len(sure)]
