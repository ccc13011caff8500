<?xml version="1.0" encoding="UTF-8"?>
<!-- Watches a boiler's temperature over MQTT, and reports when it is too hot or has gone silent. -->
<model name="boiler">
  <constant name="BROKER">tcp://localhost:1883</constant>
  <constant name="SILENCE">10s</constant>
  <constant name="OUT">out</constant>

  <!-- Takes messages like {"temp": 71.5}. Any other is skipped and counted. -->
  <agent name="sensor" class="mqtt.subscribe">
    <parameter name="broker">{BROKER}</parameter>
    <parameter name="topic">boiler/sensor</parameter>
    <parameter name="fields">temp</parameter>
    <parameter name="qos">1</parameter>
  </agent>
  <agent name="smooth" class="ewma">
    <input name="sensor" attribute="temp"/>
    <parameter name="alpha">0.5</parameter>
  </agent>

  <!-- The alarm begins above 90 °C and ends at 85 °C, so that it does not chatter. -->
  <agent name="hot" class="threshold">
    <input name="smooth"/>
    <parameter name="above">90</parameter>
    <parameter name="hysteresis">5</parameter>
  </agent>
  <agent name="lost" class="watchdog">
    <input name="sensor" attribute="temp"/>
    <parameter name="after">{SILENCE}</parameter>
  </agent>

  <!-- One message for each change of an alarm. The broker retains it for later subscribers. -->
  <agent name="alarms" class="mqtt.publish">
    <input name="hot" attribute="event" as="hot" initial="false"/>
    <input name="lost" as="silent"/>
    <parameter name="broker">{BROKER}</parameter>
    <parameter name="topic">boiler/alarms</parameter>
    <parameter name="qos">1</parameter>
    <parameter name="retain">true</parameter>
  </agent>

  <!-- A file for each day. A later run adds to it. -->
  <agent name="log" class="csv.write">
    <input name="sensor" attribute="temp" as="raw"/>
    <input name="smooth" as="smooth"/>
    <input name="hot" attribute="active" as="hot"/>
    <parameter name="path">{OUT}/${time:2006-01-02}.csv</parameter>
  </agent>
  <agent name="show" class="print">
    <input name="smooth" as="temperature"/>
    <input name="hot" attribute="event" as="hot"/>
    <input name="lost" as="silent"/>
  </agent>
</model>
