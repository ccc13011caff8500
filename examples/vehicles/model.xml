<?xml version="1.0" encoding="UTF-8"?>
<!-- Five vans in a town of 100 by 100. Each carries a node, and tells it where it is. -->
<model name="vehicles">
  <!-- How fast they drive; 0 parks them. -->
  <constant name="SPEED">1</constant>

  <!-- They circle the centre, through four streets. An empty battery is swapped for a full one. -->
  <constant name="X">round(50 + 45 * cos(angle))</constant>
  <constant name="Y">round(50 + 45 * sin(angle))</constant>
  <constant name="STREET">["High", "Mill", "Park", "Quay"][int(angle / (pi / 2)) % 4]</constant>
  <constant name="BATTERY">round(charge - 100 * floor(charge / 100))</constant>

  <agent name="route-1" class="expr" period="200ms" container="van-1">
    <parameter name="angle">0 + t * {SPEED} / 10</parameter>
    <parameter name="charge">95 - t * {SPEED} / 4</parameter>
  </agent>
  <agent name="state-1" class="expr" container="van-1" expose="x y street battery">
    <input name="route-1" attribute="angle" as="angle"/>
    <input name="route-1" attribute="charge" as="charge"/>
    <parameter name="x">{X}</parameter>
    <parameter name="y">{Y}</parameter>
    <parameter name="street">{STREET}</parameter>
    <parameter name="battery">{BATTERY}</parameter>
  </agent>

  <agent name="route-2" class="expr" period="200ms" container="van-2">
    <parameter name="angle">1.3 + t * {SPEED} / 12</parameter>
    <parameter name="charge">25 - t * {SPEED} / 4</parameter>
  </agent>
  <agent name="state-2" class="expr" container="van-2" expose="x y street battery">
    <input name="route-2" attribute="angle" as="angle"/>
    <input name="route-2" attribute="charge" as="charge"/>
    <parameter name="x">{X}</parameter>
    <parameter name="y">{Y}</parameter>
    <parameter name="street">{STREET}</parameter>
    <parameter name="battery">{BATTERY}</parameter>
  </agent>

  <agent name="route-3" class="expr" period="200ms" container="van-3">
    <parameter name="angle">2.5 + t * {SPEED} / 14</parameter>
    <parameter name="charge">70 - t * {SPEED} / 4</parameter>
  </agent>
  <agent name="state-3" class="expr" container="van-3" expose="x y street battery">
    <input name="route-3" attribute="angle" as="angle"/>
    <input name="route-3" attribute="charge" as="charge"/>
    <parameter name="x">{X}</parameter>
    <parameter name="y">{Y}</parameter>
    <parameter name="street">{STREET}</parameter>
    <parameter name="battery">{BATTERY}</parameter>
  </agent>

  <agent name="route-4" class="expr" period="200ms" container="van-4">
    <parameter name="angle">3.8 + t * {SPEED} / 16</parameter>
    <parameter name="charge">55 - t * {SPEED} / 4</parameter>
  </agent>
  <agent name="state-4" class="expr" container="van-4" expose="x y street battery">
    <input name="route-4" attribute="angle" as="angle"/>
    <input name="route-4" attribute="charge" as="charge"/>
    <parameter name="x">{X}</parameter>
    <parameter name="y">{Y}</parameter>
    <parameter name="street">{STREET}</parameter>
    <parameter name="battery">{BATTERY}</parameter>
  </agent>

  <agent name="route-5" class="expr" period="200ms" container="van-5">
    <parameter name="angle">5 + t * {SPEED} / 18</parameter>
    <parameter name="charge">15 - t * {SPEED} / 4</parameter>
  </agent>
  <agent name="state-5" class="expr" container="van-5" expose="x y street battery">
    <input name="route-5" attribute="angle" as="angle"/>
    <input name="route-5" attribute="charge" as="charge"/>
    <parameter name="x">{X}</parameter>
    <parameter name="y">{Y}</parameter>
    <parameter name="street">{STREET}</parameter>
    <parameter name="battery">{BATTERY}</parameter>
  </agent>
</model>
