<?xml version="1.0" encoding="UTF-8"?>
<topic id="T-200" modified="2025-11-03T08:00:00Z">
  <title>Adjusting the gland packing</title>
  <p>Turn each gland nut until the leak slows to a drip.</p>
</topic>
