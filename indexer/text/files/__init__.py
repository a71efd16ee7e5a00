"""Readers of files other than HTML pages."""
