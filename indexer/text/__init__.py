"""Text out of pages and files, and terms out of text."""
