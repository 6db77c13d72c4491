"""Results kept for the next question."""
