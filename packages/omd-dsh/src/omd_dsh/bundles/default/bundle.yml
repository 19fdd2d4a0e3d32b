summary: Every installed plugin, with its own defaults
