"""The engine on SolrCloud. Sitedex analyses all text itself, so Solr holds the same terms as Whoosh."""
