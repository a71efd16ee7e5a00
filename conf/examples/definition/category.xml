<?xml version="1.0" encoding="UTF-8"?>
<item item-descriptor-name="category" is-document="true">
  <properties>
    <property name="keywords" text-searchable="true" is-multi="true"/>
  </properties>
</item>
