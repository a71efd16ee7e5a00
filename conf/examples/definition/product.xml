<?xml version="1.0" encoding="UTF-8"?>
<item item-descriptor-name="product" is-document="true">
  <properties>
    <property name="displayName" text-searchable="true" output-name="product.title"/>
    <property name="description" text-searchable="true" filter="html"/>
    <property name="brand" is-dimension="true" multiselect-type="multi-or" default-value="unknown"/>
    <property name="keywords" text-searchable="true" is-multi="true" filter="unique"/>
    <property name="from" output-name="price" type="float"
              is-non-repository-property="true" property-accessor="lowest_price"/>
    <property name="$repository.repositoryName" suppress="true"/>
  </properties>
  <item property-name="childSKUs" is-multi="true">
    <properties>
      <property name="price" output-name="price" type="float"/>
      <property name="color" is-dimension="true"/>
      <property name="woodFinish" subtype="furniture-sku" is-dimension="true" text-searchable="true"/>
    </properties>
  </item>
  <item property-name="specs" is-multi="true" map-iteration-type="wildcard">
    <properties>
      <property name="*" type="string"/>
    </properties>
  </item>
</item>
