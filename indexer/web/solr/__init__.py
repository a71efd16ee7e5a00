"""The routes that clients of Solr and WebSphere Commerce already call."""
