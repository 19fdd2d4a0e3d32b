"""A debugger for the agent, over the Debug Adapter Protocol."""
