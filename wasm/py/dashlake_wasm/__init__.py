"""The ports of the core in a browser, and the messages that drive its session there."""
