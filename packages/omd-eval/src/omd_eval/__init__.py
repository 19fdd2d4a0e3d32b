"""Proves by experiment whether a skill or plugin helps the agent."""
