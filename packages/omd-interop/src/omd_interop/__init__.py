"""Reads other agents' instructions, skills, commands, hooks and MCP definitions in place."""
