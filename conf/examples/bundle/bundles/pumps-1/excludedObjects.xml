<?xml version="1.0" encoding="UTF-8"?>
<excludedObjects>
  <object type="IEXML" id="T-200"/>
</excludedObjects>
