"""Suggests the next step from stored evidence, and shows the whole loop on one page."""
