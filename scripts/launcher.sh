#!/bin/bash -p
# zot, as one file: this script, and after it a compressed CPython with zot installed, which the first run unpacks.
# The commands that zot runs get the user's own environment: this exports nothing, and bash, unlike dash, passes on
# variables with names like `a.b`. With -p it runs none of the user's functions, nor BASH_ENV.
zot_runtime=@RUNTIME@
zot_file=$(command -p readlink -f -- "$0") || exit
zot_folder=${zot_file%/*}

# Beside this file, unless that cannot be done, or anyone could have put a folder of that name there, as in /tmp.
if [ -k "$zot_folder/" ] || { [ ! -d "$zot_folder/$zot_runtime" ] && [ ! -w "$zot_folder/" ]; }; then
  zot_folder=${XDG_DATA_HOME:-${HOME:?}/.local/share}/zot
fi

# The folder gets its name only when it is whole. Of several first runs at once, one wins.
[ -d "$zot_folder/$zot_runtime" ] || (
  PATH=/usr/bin:/bin:$PATH
  unset TAR_OPTIONS
  mkdir -p "$zot_folder" && partial=$(mktemp -d "$zot_folder/.zot-partial-XXXXXX") || exit
  trap 'rm -rf "$partial"' EXIT
  trap 'exit 1' HUP INT TERM
  tail -c +@OFFSET@ "$zot_file" | (cd "$partial" && tar -xzf -) || exit
  mv "$partial/$zot_runtime" "$zot_folder/" 2>/dev/null || [ -d "$zot_folder/$zot_runtime" ]
) || {
  echo "zot: cannot unpack itself in $zot_folder; free some space there, or download it again" >&2
  exit 1
}

exec "$zot_folder/$zot_runtime/bin/python3" -I "$zot_folder/$zot_runtime/start.py" "$@"
