<?xml version="1.0" encoding="UTF-8"?>
<parts>
  <part number="GK-2210" modified="2025-09-01">
    <name>Cover gasket</name>
    <description>Nitrile, 210 mm.</description>
  </part>
  <part number="SL-4400" modified="2026-01-12">
    <name>Shaft seal</name>
    <description>Silicon carbide faces, for a 25 mm shaft.</description>
    <replaces>SL-4100</replaces>
  </part>
</parts>
