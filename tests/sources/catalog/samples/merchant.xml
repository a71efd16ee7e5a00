<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">
  <channel>
    <title>Alder and Møller</title>
    <link>https://example.com/</link>
    <item>
      <g:id>00123</g:id>
      <g:item_group_id>shirt</g:item_group_id>
      <title>Café Shirt - Red</title>
      <description><![CDATA[<p>Soft &amp; light.</p>]]></description>
      <link>https://example.com/shirt?v=red&amp;s=1</link>
      <g:image_link>https://example.com/red.jpg</g:image_link>
      <g:price>19.90 EUR</g:price>
      <g:availability>in stock</g:availability>
      <g:brand>Møller</g:brand>
      <g:product_type>Clothing &gt; Shirts</g:product_type>
      <g:color>Red</g:color>
    </item>
    <item>
      <g:id>00125</g:id>
      <g:item_group_id>shirt</g:item_group_id>
      <title>Café Shirt - Blue</title>
      <description><![CDATA[<p>Soft &amp; light.</p>]]></description>
      <link>https://example.com/shirt?v=blue</link>
      <g:image_link>https://example.com/blue.jpg</g:image_link>
      <g:price>24.90 EUR</g:price>
      <g:availability>out_of_stock</g:availability>
      <g:brand>Møller</g:brand>
      <g:product_type>Clothing &gt; Shirts</g:product_type>
      <g:color>Blue</g:color>
    </item>
    <item>
      <g:id>sofa</g:id>
      <title>Corner Sofa</title>
      <description>Seats five.</description>
      <link>https://example.com/sofa</link>
      <g:image_link>https://example.com/sofa.jpg</g:image_link>
      <g:price>1499.00 EUR</g:price>
      <g:sale_price>1299.50 EUR</g:sale_price>
      <g:sale_price_effective_date>2020-01-15T09:00+0100/2099-01-31T18:00+0100</g:sale_price_effective_date>
      <g:availability>preorder</g:availability>
      <g:google_product_category>Furniture &gt; Sofas</g:google_product_category>
      <g:cost_of_goods_sold>610.00 EUR</g:cost_of_goods_sold>
    </item>
  </channel>
</rss>
