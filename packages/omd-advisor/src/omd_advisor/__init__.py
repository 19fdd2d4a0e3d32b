"""A second model that reviews each finished turn in oh-my-dsh."""
