"""Web fetch for oh-my-dsh: guarded against private addresses, returning Markdown."""
