<?xml version="1.0" encoding="UTF-8"?>
<!-- Keeps a tank's level with a pump over Modbus TCP, and stops the pump when the level is unknown. -->
<model name="pump" period="200ms">
  <constant name="DEVICE">127.0.0.1:5020</constant>

  <agent name="target" class="constant">
    <parameter name="value">1.5</parameter>
  </agent>

  <!-- The register holds millimetres. While it cannot be read, the level is stale. -->
  <agent name="sensor" class="modbus.read">
    <parameter name="address">{DEVICE}</parameter>
    <parameter name="registers">level = input 0 uint16 scale=0.001</parameter>
  </agent>

  <!-- A stale level freezes the controller, and makes its output stale too. -->
  <agent name="control" class="pid">
    <input name="target" as="setpoint"/>
    <input name="sensor" as="measured" max-age="1s"/>
    <parameter name="kp">100</parameter>
    <parameter name="ki">20</parameter>
    <parameter name="min">0</parameter>
    <parameter name="max">100</parameter>
  </agent>

  <!-- The pump gets its safe value while its input is stale, while it is held, and when the run ends. -->
  <agent name="drive" class="modbus.write">
    <input name="control" as="speed" max-age="1s"/>
    <parameter name="address">{DEVICE}</parameter>
    <parameter name="registers">speed = holding 0 uint16 scale=0.1</parameter>
    <parameter name="safe">0</parameter>
  </agent>
</model>
