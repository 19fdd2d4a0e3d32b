"""Connects the agent to AgentMemory."""
