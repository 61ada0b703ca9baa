#!/bin/sh
# Installs or upgrades zot from a release, on Linux and macOS.
# Nothing runs before the last line, so a download of this script that is cut short does nothing.

usage() {
  cat <<'END'
usage: install.sh [--no-modify-path] RELEASE_URL

RELEASE_URL is the folder that holds a release's archives and its checksums.txt.
ZOT_RELEASE_URL may give it instead.

zot goes into $ZOT_INSTALL_DIR (~/.local/share/zot), with a link in $ZOT_BIN_DIR (~/.local/bin).
If that is not on PATH, a line in your shell's profile puts it there, unless you say --no-modify-path.
END
}

fail() {
  printf 'install.sh: %s\n' "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null 2>&1
}

platform() {
  case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    MINGW* | MSYS* | CYGWIN*) fail "on Windows, use install.ps1" ;;
    *) fail "there is no archive for $(uname -s); install zot with pipx or uv" ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) echo "${system}_amd64" ;;
    aarch64 | arm64) echo "${system}_arm64" ;;
    *) fail "there is no archive for $(uname -m); install zot with pipx or uv" ;;
  esac
}

fetch() {
  if has curl; then
    curl --fail --silent --show-error --location --proto-redir =https --retry 2 --connect-timeout 30 \
      --speed-limit 1 --speed-time 60 --output "$work/$1" "$release/$1"
  elif has wget; then
    wget -q -T 60 -O "$work/$1" "$release/$1"
  else
    fail "this needs curl or wget"
  fi || fail "cannot download $release/$1"
}

sha256() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi
}

# Leaves a verified zot in $work, which has run once and so has unpacked its runtime there.
download() {
  fetch checksums.txt
  listed=$(tr -d '\r' <"$work/checksums.txt" | grep -E "^[0-9a-f]{64} [ *]zot_[0-9A-Za-z.+-]+_$1\.tar\.gz\$") ||
    fail "$release/checksums.txt lists no archive for $1"
  [ "$listed" = "$(echo "$listed" | head -n 1)" ] || fail "$release/checksums.txt lists several archives for $1"
  archive=zot_${listed#*zot_}
  echo "Downloading $archive"
  fetch "$archive"
  sum=$(sha256 <"$work/$archive") || fail "this needs sha256sum or shasum"
  [ "${sum%% *}" = "${listed%% *}" ] || fail "$archive does not match its checksum; nothing was changed"
  (cd "$work" && tar -xzf "$archive") || fail "cannot unpack $archive in $folder"
  version=$("$work/zot" --version) ||
    fail "$archive does not run here; without bash and glibc 2.28 or macOS 13, install zot with pipx or uv"
}

# Keeps the runtime of the installed zot, which may be starting just now, and any that a process runs from.
prune() {
  processes=$(ps -A -ww -o args= 2>/dev/null) || return 0
  installed=$(head -n 10 "$folder/zot" 2>/dev/null) || true
  for runtime in "$folder"/.zot-runtime-*; do
    case $installed$processes in
      *"${runtime##*/}"*) ;;
      *) [ ! -d "$runtime" ] || mv "$runtime" "$work/old${runtime##*/}" ;;
    esac
  done
}

# Each zot names a runtime of its own, so the one rename of `zot` is the whole upgrade.
switch() {
  for runtime in "$work"/.zot-runtime-*; do
    [ ! -d "$runtime" ] || mv "$runtime" "$folder/" 2>/dev/null || [ -d "$folder/${runtime##*/}" ] ||
      fail "cannot write to $folder"
  done
  mv -f "$work/zot" "$folder/zot"
}

add_link() {
  [ "$bin" != "$folder" ] && [ "$(readlink "$bin/zot")" != "$folder/zot" ] || return 0
  if [ -e "$bin/zot" ]; then
    cp -pPR "$bin/zot" "$bin/zot.old"
    echo "Kept the zot that was there as $bin/zot.old"
  fi
  ln -s "$folder/zot" "$bin/.zot-$$"
  mv -f "$bin/.zot-$$" "$bin/zot"
}

add_to_path() {
  quoted="'$(printf '%s\n' "$bin" | sed "s/'/'\\\\''/g")'"
  line="export PATH=$quoted:\"\$PATH\""
  case ${SHELL:-}:$1 in
    */zsh:*) profile=${ZDOTDIR:-$HOME}/.zshrc ;;
    */bash:linux*) profile=$HOME/.bashrc ;;
    */fish:*) profile=${XDG_CONFIG_HOME:-$HOME/.config}/fish/conf.d/zot.fish line="set -gx PATH $quoted \$PATH" ;;
    */bash:*) # macOS opens login shells, which read only the first of these that there is
      for profile in "$HOME/.bash_profile" "$HOME/.bash_login" "$HOME/.profile"; do
        [ ! -f "$profile" ] || break
      done
      ;;
    *) profile=$HOME/.profile ;;
  esac
  if $modify_path && {
    grep -qsxF "$line" "$profile" || { mkdir -p "${profile%/*}" && printf '\n%s\n' "$line" >>"$profile"; }
  }; then
    printf '%s puts zot on PATH in new terminals. For this one, run:\n  %s\n' "$profile" "$line"
  else
    printf 'To put zot on PATH, run:\n  %s\n' "$line"
  fi
}

absolute() {
  mkdir -p -- "$1" && [ -w "$1" ] && CDPATH='' cd -- "$1" && pwd
}

main() {
  set -eu
  release=${ZOT_RELEASE_URL:-} modify_path=true
  for word; do
    case $word in
      -h | --help) usage && exit ;;
      --no-modify-path) modify_path=false ;;
      -*) fail "there is no option $word; see --help" ;;
      *) release=$word ;;
    esac
  done
  release=${release%/}
  case $release in
    '') usage >&2 && exit 2 ;;
    https://* | file://* | http://127.0.0.1[:/]* | http://localhost[:/]*) ;;
    *) fail "the release's URL must start with https://, or its checksums would prove nothing" ;;
  esac

  target=$(platform)
  folder=${ZOT_INSTALL_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/zot} bin=${ZOT_BIN_DIR:-$HOME/.local/bin}
  folder=$(absolute "$folder") || fail "set ZOT_INSTALL_DIR to a folder that you can write to"
  bin=$(absolute "$bin") || fail "set ZOT_BIN_DIR to a folder that you can write to"
  for path in "$folder/zot" "$bin/zot"; do
    [ ! -d "$path" ] || fail "the folder $path is in the way"
  done
  work=$(mktemp -d "$folder/.zot-partial-XXXXXX")
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM

  download "$target"
  prune
  switch
  add_link
  printf 'Installed %s as %s\n' "$version" "$bin/zot"
  case :$PATH: in
    *":$bin:"*) [ "$(command -v zot)" = "$bin/zot" ] || echo "Another zot comes before it on PATH: $(command -v zot)" ;;
    *) add_to_path "$target" ;;
  esac
}

{ main "$@" </dev/null; }
