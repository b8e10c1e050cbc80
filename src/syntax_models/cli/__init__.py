"""The `syntax-models` command: one thin file a subcommand."""
