"""Reading, pinning and running other agents' command hooks."""
