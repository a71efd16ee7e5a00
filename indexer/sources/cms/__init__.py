"""Content from the SQL database of a CMS."""
