<?xml version="1.0" encoding="UTF-8"?>
<!-- An information structure: the titles of its nodes, and the objects that they refer to. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/*">
    <document>
      <title><xsl:value-of select="*[local-name() = 'title']"/></title>
      <xsl:for-each select=".//*[local-name() = 'node']">
        <field name="refers_to" searchable="false"><xsl:value-of select="@ref"/></field>
      </xsl:for-each>
      <body>
        <xsl:for-each select=".//*[local-name() = 'node']">
          <p><xsl:value-of select="@title"/></p>
        </xsl:for-each>
      </body>
    </document>
  </xsl:template>
</xsl:stylesheet>
