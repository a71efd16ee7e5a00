<?xml version="1.0" encoding="UTF-8"?>
<graphic id="G-10" modified="2026-01-15" href="casing.svg">
  <title>Casing, exploded view</title>
  <caption>The impeller, the gasket and the cover, in the order of assembly.</caption>
</graphic>
