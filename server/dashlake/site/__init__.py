"""The files of a built site, and where they are stored."""
