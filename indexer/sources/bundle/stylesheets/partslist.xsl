<?xml version="1.0" encoding="UTF-8"?>
<!-- A parts list: a line for each item, and its part numbers in a field. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/*">
    <document>
      <title><xsl:value-of select="*[local-name() = 'title']"/></title>
      <xsl:for-each select=".//*[local-name() = 'item']">
        <field name="parts"><xsl:value-of select="@part"/></field>
      </xsl:for-each>
      <body>
        <xsl:for-each select=".//*[local-name() = 'item']">
          <p>
            <xsl:value-of select="@part"/>
            <xsl:for-each select="text() | *[local-name() != 'item']">
              <xsl:value-of select="concat(' ', .)"/>
            </xsl:for-each>
          </p>
        </xsl:for-each>
      </body>
    </document>
  </xsl:template>
</xsl:stylesheet>
