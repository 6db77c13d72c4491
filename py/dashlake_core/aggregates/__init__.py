"""Aggregates as partial, merge and finish, and the rollups that store the partials."""
