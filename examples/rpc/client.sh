#!/bin/sh
# Drive `zot rpc` from the shell, with jq:  sh client.sh "PROMPT" [zot's flags]
# zot finishes what it has accepted before it heeds the end of its stdin, so a plain pipeline will do.
prompt=$1
shift

jq -cn --arg message "$prompt" '
  {id: "1", type: "hello", token: env.ZOTCORE_RPC_TOKEN},
  {id: "2", type: "prompt", message: $message}' |
  "${ZOT_BINARY:-zot}" rpc "$@" |
  jq -nj --unbuffered '
    (inputs |
      if .type == "text_delta" then .delta
      elif .type == "retry" then "\n[starting again: \(.error)]\n"
      elif .type == "done" and .reason == "end" then "\n", halt
      elif .type == "done" or .success == false then "\(.error // .reason)\n" | halt_error(1)
      else empty end),
    ("zot stopped early\n" | halt_error(1))'
