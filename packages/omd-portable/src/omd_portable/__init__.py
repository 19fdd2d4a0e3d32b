"""The self-contained archive of oh-my-dsh: build, update, roll back, verify."""
