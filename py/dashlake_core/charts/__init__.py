"""From a VISUALIZE statement to what the page draws."""
