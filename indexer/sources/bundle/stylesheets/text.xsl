<?xml version="1.0" encoding="UTF-8"?>
<!-- Any XML: its title, all its text with a section for each top-level section, and the parts that it names. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/*">
    <document>
      <title><xsl:apply-templates select="*[local-name() = 'title'][1]/node()"/></title>
      <xsl:for-each select=".//*[local-name() = 'partnumber']">
        <field name="parts"><xsl:value-of select="."/></field>
      </xsl:for-each>
      <xsl:variable name="sections" select=".//*[local-name() = 'section'][not(ancestor::*[local-name() = 'section'])]"/>
      <body>
        <div><xsl:apply-templates select="node()[local-name() != 'title']"/></div>
      </body>
      <xsl:for-each select="$sections">
        <body anchor="{@id}" heading="{*[local-name() = 'title']}">
          <div><xsl:apply-templates/></div>
        </body>
      </xsl:for-each>
    </document>
  </xsl:template>

  <xsl:template match="*/*">
    <xsl:choose>
      <xsl:when test="local-name() = 'section' and not(ancestor::*[local-name() = 'section'])"/>
      <!-- DITA's and DocBook's notes between authors, which are not published. -->
      <xsl:when test="contains(' draft-comment remark required-cleanup ', concat(' ', local-name(), ' '))"/>
      <xsl:when test="contains(' a b code codeph em emphasis i keyword partnumber ph span strong sub sup term tm tt u uicontrol xref ', concat(' ', local-name(), ' '))">
        <xsl:apply-templates/>
      </xsl:when>
      <xsl:otherwise><div><xsl:apply-templates/></div></xsl:otherwise>
    </xsl:choose>
  </xsl:template>
</xsl:stylesheet>
