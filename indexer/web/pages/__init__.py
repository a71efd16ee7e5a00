"""The pages that visitors see: the search page and the drop-in search box."""
