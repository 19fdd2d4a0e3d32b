"""Runs the agent's shell commands in Nushell."""
