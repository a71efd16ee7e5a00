"""The HTTP service: JSON API, Solr-style routes and pages."""
