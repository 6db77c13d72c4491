"""Script text to statements with source spans, and back."""
