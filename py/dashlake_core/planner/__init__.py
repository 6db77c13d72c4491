"""From a statement's SQL to the cheapest SQL that gives the same answer."""
