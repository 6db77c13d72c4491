"""CSV, JSON and XLSX files as people save them."""
