<?xml version="1.0" encoding="UTF-8"?>
<topic id="T-100" modified="2026-03-06T09:30:00Z">
  <title>Replacing the shaft seal</title>
  <p>Close both valves and let the casing cool.</p>
  <section id="fit">
    <title>Fit the new seal</title>
    <p>Fit seal <partnumber>SL-4400</partnumber> and tighten the bolts to 22 Nm, crosswise.</p>
  </section>
</topic>
