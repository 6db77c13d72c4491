"""Which parts of a statement go to Spark, and when."""
