"""Where people keep their secrets: in which files, and in which variables."""

import os
import re
from contextlib import suppress
from pathlib import Path

_PLACES = (  # under the home folder
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".config/op", "Library/Keychains"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".vault-token", ".terraform.d/credentials.tfrc.json"),
    *(".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".pgpass"),
    *(".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".cache/huggingface/token"),
    *(".local/state/zot", "Library/Application Support/zot", ".config/zop", ".codex", ".claude", ".claude.json"),
    *(".gemini", ".pi", ".bash_history", ".zsh_history", ".local/share/fish/fish_history"),
    *(".config/github-copilot", ".local/share/opencode", ".config/rclone", ".config/sops", ".oci", ".s3cfg", ".my.cnf"),
    *(".python_history", ".psql_history", ".mysql_history", ".node_repl_history"),
    *("snap/firefox", "snap/chromium", ".var/app/org.mozilla.firefox", ".config/mozilla", ".thunderbird"),
    *(".config/BraveSoftware", ".config/microsoft-edge", "Library/Application Support/BraveSoftware"),
    *(".mozilla", ".config/google-chrome", ".config/chromium", "Library/Cookies"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
)
# Programs need these, so they are secret only if they set one.
_MIXED = (
    ".npmrc",
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".config/fish/config.fish",
)
_SETS_ONE = re.compile(
    rb"""^[^#;\n]*(_authToken|_auth|_password|_KEY|_TOKEN|_SECRET|PASSWORD)[= ]+["']?[\w-]{8}""", re.MULTILINE
)
_VARIABLE = re.compile(r"(.*_|.*API)?KEY|.*(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)|.*(_API_KEY_|BEARER_TOKEN).*")
# These lead to programs that hold secrets, or that start others.
_DOORS = ("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX")


def secret_places(home: Path, zot_home: Path) -> list[Path]:
    """They need not exist. What zot's home links to counts as part of it."""
    places = [zot_home, *(home / name for name in _PLACES)]
    if elsewhere := os.environ.get("XDG_CONFIG_HOME"):
        places += (Path(elsewhere, name.removeprefix(".config/")) for name in _PLACES if name.startswith(".config/"))
    for path in (home / name for name in _MIXED):
        with suppress(OSError):
            places += [path] if path.is_file() and _SETS_ONE.search(path.read_bytes()) else []
    with suppress(OSError):
        places += (path for path in zot_home.iterdir() if path.is_symlink())
    return places


def is_secret_variable(name: str) -> bool:
    return name in _DOORS or _VARIABLE.fullmatch(name.upper()) is not None
