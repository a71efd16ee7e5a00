<?xml version="1.0" encoding="UTF-8"?>
<structure id="S-1" modified="2026-02-20">
  <title>Service manual</title>
  <node title="Maintenance">
    <node title="Shaft seal" ref="T-100"/>
  </node>
  <node title="Spare parts" ref="L-7"/>
</structure>
