"""The `zot` command."""
