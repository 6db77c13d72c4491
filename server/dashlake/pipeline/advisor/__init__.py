"""Derives, from the dashboard itself, the files that answer it."""
