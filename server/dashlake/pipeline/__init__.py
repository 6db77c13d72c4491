"""The build: advise, export, verify, publish."""
