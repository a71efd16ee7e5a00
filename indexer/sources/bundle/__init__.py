"""Publishing bundles: folders or zips of XML objects, PDFs and images."""
