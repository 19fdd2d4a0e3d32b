"""Lets the agent write tools that the user approves and a sandbox holds to their word."""
