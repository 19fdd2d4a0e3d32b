"""Turns a verified procedure into a skill that the user approves."""
