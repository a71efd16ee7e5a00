"""Product catalogs: rows from files or SQL, grouped into products and mapped to records."""
