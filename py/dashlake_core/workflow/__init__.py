"""The task graph: what runs, in which order, and what survives an edit."""
