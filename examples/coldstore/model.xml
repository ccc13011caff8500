<?xml version="1.0" encoding="UTF-8"?>
<!-- Watches any number of fridges over MQTT, and reports each one that is too warm or has gone silent. -->
<model name="coldstore">
  <constant name="BROKER">tcp://localhost:1883</constant>
  <constant name="MEAN">10m</constant>
  <constant name="WARM">5m</constant>
  <constant name="SILENCE">2m</constant>
  <constant name="OUT">out</constant>

  <!-- Each message is a bare number, and its topic names the fridge. -->
  <agent name="fridges" class="mqtt.subscribe">
    <parameter name="broker">{BROKER}</parameter>
    <parameter name="topic">fridges/${id}/temp</parameter>
    <parameter name="qos">1</parameter>
  </agent>

  <!-- With key="id", every fridge has its own window and its own timers. -->
  <agent name="mean" class="window" key="id">
    <input name="fridges" attribute="id"/>
    <input name="fridges" attribute="value"/>
    <parameter name="span">{MEAN}</parameter>
    <parameter name="mode">tumbling</parameter>
  </agent>
  <agent name="warm" class="threshold" key="id">
    <input name="fridges" attribute="id"/>
    <input name="fridges" attribute="value"/>
    <parameter name="above">8</parameter>
    <parameter name="for">{WARM}</parameter>
    <parameter name="hysteresis">0.5</parameter>
  </agent>
  <agent name="lost" class="watchdog" key="id">
    <input name="fridges" attribute="id"/>
    <input name="fridges" attribute="value"/>
    <parameter name="after">{SILENCE}</parameter>
  </agent>

  <!-- Joins the two alarms of one fridge, whenever either changes. -->
  <agent name="state" class="expr" key="id">
    <input name="warm" attribute="id"/>
    <input name="warm" attribute="event" as="w" initial="false"/>
    <input name="lost" attribute="silent" as="s" initial="false"/>
    <parameter name="warm">w</parameter>
    <parameter name="silent">s</parameter>
  </agent>
  <agent name="alarms" class="mqtt.publish">
    <input name="state" attribute="id" as="id"/>
    <input name="state" attribute="warm" as="warm"/>
    <input name="state" attribute="silent" as="silent"/>
    <parameter name="broker">{BROKER}</parameter>
    <parameter name="topic">alarms/${id}</parameter>
    <parameter name="qos">1</parameter>
    <parameter name="retain">true</parameter>
  </agent>

  <!-- A file for each day, with a row for each fridge and mean. -->
  <agent name="log" class="csv.write">
    <input name="mean" attribute="id" as="id"/>
    <input name="mean" attribute="mean" as="mean"/>
    <parameter name="path">{OUT}/${time:2006-01-02}.csv</parameter>
  </agent>
</model>
