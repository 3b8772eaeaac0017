"""The `fastmil` command."""
