"""Reads files and queries as rows, whatever is in them."""
