"""Sessions on disk: JSONL files, described in docs/sessions.md."""
