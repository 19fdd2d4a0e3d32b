"""Lets the agent write tools. The user approves each, and it runs in a sandbox."""
