"""The `sitedex` command."""
