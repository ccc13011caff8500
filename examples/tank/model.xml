<?xml version="1.0" encoding="UTF-8"?>
<!-- A controller fills a tank to a set level. The tank is a class of our own, written in Go. -->
<model name="tank" period="100ms" duration="60s">
  <plugin path="plugin"/>

  <agent name="target" class="constant">
    <parameter name="value">1.5</parameter>
  </agent>

  <!-- These two read each other. The loop opens at the first, which sees the inflow of the step before. -->
  <agent name="tank" class="tank">
    <input name="valve" as="inflow"/>
    <parameter name="area">2</parameter>
  </agent>
  <agent name="valve" class="pid">
    <input name="target" as="setpoint"/>
    <input name="tank" as="measured"/>
    <parameter name="kp">0.8</parameter>
    <parameter name="ki">0.1</parameter>
    <parameter name="min">0</parameter>
    <parameter name="max">0.25</parameter>
  </agent>

  <agent name="show" class="print" period="5s">
    <input name="tank" as="level"/>
    <input name="valve" as="inflow"/>
    <parameter name="digits">3</parameter>
  </agent>
</model>
