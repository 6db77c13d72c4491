"""The part of dashlake that runs both in CPython and, through Pyodide, in the browser."""
