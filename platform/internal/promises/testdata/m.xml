<model checkpoint="50ms">
  <constant name="FAR">a</constant>
  <agent name="meter" class="mqtt.subscribe" container="a">
    <parameter name="broker" env="PLATFORM_SECRET_BROKER"/>
    <parameter name="topic">readings</parameter>
    <parameter name="qos">1</parameter>
    <parameter name="fields">id:int x:float</parameter>
  </agent>
  <agent name="total" class="expr" container="{FAR}">
    <input name="meter" attribute="x" as="x"/>
    <input name="total" attribute="sum" as="before"/>
    <parameter name="sum">before + x</parameter>
  </agent>
  <agent name="recent" class="window" container="{FAR}">
    <input name="meter" attribute="x"/>
    <parameter name="size">50</parameter>
  </agent>
  <agent name="smooth" class="ewma" key="id" shards="2" container="a">
    <input name="meter" attribute="id"/>
    <input name="meter" attribute="x"/>
    <parameter name="alpha">0.5</parameter>
  </agent>
  <agent name="log" class="csv.write" container="a">
    <input name="meter" attribute="x" as="x"/>
    <parameter name="path">log.csv</parameter>
    <parameter name="time">none</parameter>
  </agent>
</model>
