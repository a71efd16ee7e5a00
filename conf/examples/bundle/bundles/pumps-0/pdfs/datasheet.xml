<?xml version="1.0" encoding="UTF-8"?>
<pdf id="D-3" modified="2026-02-01" href="datasheet.pdf">
  <title>Data sheet</title>
</pdf>
