<?xml version="1.0" encoding="UTF-8"?>
<PublishInfo collection="pumps" category="IS" language="en">
  <JobSpecification date="2026-03-09 21:00:00:000" increment="1" incremental="true"/>
</PublishInfo>
