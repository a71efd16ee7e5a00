<?xml version="1.0" encoding="UTF-8"?>
<PublishInfo collection="pumps" category="IS" language="en">
  <JobSpecification date="2026-03-02 21:00:00:000" increment="0" incremental="false"/>
</PublishInfo>
