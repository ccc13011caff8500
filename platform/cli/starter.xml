<?xml version="1.0" encoding="UTF-8"?>
<!-- A noisy temperature, smoothed and printed. `platform classes` lists what else there is. -->
<model duration="3s">
  <constant name="ALPHA">0.3</constant>

  <!-- An agent with a period steps by the clock. -->
  <agent name="sensor" class="noise" period="200ms">
    <parameter name="mean">20</parameter>
    <parameter name="std">0.5</parameter>
  </agent>

  <!-- An agent without one steps whenever an input is written. -->
  <agent name="smooth" class="ewma">
    <input name="sensor"/>
    <parameter name="alpha">{ALPHA}</parameter>
  </agent>

  <agent name="show" class="print">
    <input name="sensor" as="raw"/>
    <input name="smooth" as="smooth"/>
    <parameter name="digits">2</parameter>
  </agent>
</model>
