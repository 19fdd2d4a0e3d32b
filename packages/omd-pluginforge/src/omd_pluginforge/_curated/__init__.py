"""The curated catalog: reviewed plugins that run in-process, for one session."""
