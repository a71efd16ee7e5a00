<?xml version="1.0" encoding="UTF-8"?>
<!-- One part: its number, its name, its description, and the numbers that it replaces. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:param name="id"/>

  <xsl:template match="/*">
    <document>
      <title><xsl:value-of select="*[local-name() = 'name']"/></title>
      <field name="sku"><xsl:value-of select="$id"/></field>
      <xsl:for-each select="*[local-name() = 'replaces']">
        <field name="replaces"><xsl:value-of select="."/></field>
      </xsl:for-each>
      <body><xsl:value-of select="normalize-space(*[local-name() = 'description'])"/></body>
    </document>
  </xsl:template>
</xsl:stylesheet>
