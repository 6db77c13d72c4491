"""DuckDB SQL to Spark SQL.

DuckDB binds the query against empty tables (`binder`), which resolves every name and makes every cast
explicit. That typed plan is then written as Spark SQL, operator by operator (`operators`) and function by
function (`functions`, `aggregates`, `casts`). What has no entry is refused by name.
"""
