<?xml version="1.0" encoding="UTF-8"?>
<partslist id="L-7" modified="2026-01-15">
  <title>Casing assembly</title>
  <item part="GK-2210"><name>Cover gasket</name></item>
  <item part="SL-4400"><name>Shaft seal</name></item>
</partslist>
