"""The embedded engine: a Whoosh index, written and searched with NumPy."""
