"""Turns commits that change both code and tests into tasks."""
