<?xml version="1.0" encoding="UTF-8"?>
<!-- One shift of a bearing's temperature: a report for each hour, and an alarm. -->
<model name="machine" clock="virtual">
  <constant name="LOG">bearing.csv</constant>
  <constant name="LIMIT">80</constant>

  <!-- Each row comes at its own time, and the run ends with the last. -->
  <agent name="log" class="csv.read">
    <parameter name="path">{LOG}</parameter>
    <parameter name="time">timestamp</parameter>
  </agent>

  <!-- The alarm watches a smoothed value, so that one wild reading does not raise it. -->
  <agent name="smooth" class="ewma">
    <input name="log"/>
    <parameter name="alpha">0.3</parameter>
  </agent>
  <agent name="hot" class="threshold">
    <input name="smooth"/>
    <parameter name="above">{LIMIT}</parameter>
    <parameter name="hysteresis">5</parameter>
  </agent>

  <agent name="hour" class="window">
    <input name="log"/>
    <parameter name="span">1h</parameter>
    <parameter name="mode">tumbling</parameter>
  </agent>

  <!-- A line comes whenever one of these is written: each hour, and as the alarm begins and ends. -->
  <agent name="report" class="print">
    <input name="hour" attribute="mean" as="mean"/>
    <input name="hour" attribute="min" as="min"/>
    <input name="hour" attribute="max" as="max"/>
    <input name="hot" attribute="event" as="alarm"/>
    <parameter name="digits">1</parameter>
  </agent>
</model>
