// The models that a new one can begin as.

/** @type {{name: string, title: string, about: string, body: string}[]} */
export const templates = [{
  name: 'untitled', title: 'Empty', about: 'Begin with nothing.', body: '',
}, {
  name: 'signal', title: 'Signal and alarm', about: 'A noisy value, smoothed, with a limit that an operator can set.', body: `
  <agent name="sensor" class="noise" period="200ms">
    <parameter name="mean">20</parameter>
    <parameter name="std">2</parameter>
  </agent>
  <agent name="smooth" class="ewma">
    <input name="sensor"/>
    <parameter name="alpha">0.1</parameter>
  </agent>
  <agent name="limit" class="setpoint">
    <parameter name="value">25</parameter>
  </agent>
  <agent name="high" class="expr">
    <input name="smooth"/>
    <input name="limit"/>
    <parameter name="value">smooth > limit</parameter>
  </agent>
  <agent name="too_high" class="alarm">
    <input name="high"/>
    <parameter name="text">The value is above its limit</parameter>
  </agent>`,
}, {
  name: 'loop', title: 'Control loop', about: 'A PID controller that holds the level of a simulated tank.', body: `
  <agent name="target" class="setpoint">
    <parameter name="value">1.5</parameter>
    <parameter name="min">0</parameter>
    <parameter name="max">2</parameter>
    <parameter name="unit">m</parameter>
  </agent>
  <agent name="valve" class="pid" period="100ms">
    <input name="target" as="setpoint"/>
    <input name="tank" as="measured" delay="true"/>
    <parameter name="kp">0.8</parameter>
    <parameter name="ki">0.1</parameter>
    <parameter name="min">0</parameter>
    <parameter name="max">1</parameter>
  </agent>
  <!-- This stands in for the plant: the valve fills the tank, and it leaks. -->
  <agent name="tank" class="expr">
    <input name="valve"/>
    <input name="tank" as="before" initial="0"/>
    <parameter name="level">before + (0.4 * valve - 0.1 * before) * dt</parameter>
  </agent>`,
}, {
  name: 'fleet', title: 'Devices over MQTT', about: 'An alarm for each device that reports too high a value.', body: `
  <constant name="BROKER">tcp://localhost:1883</constant>
  <!-- Each message is a bare number, and its topic names the device. -->
  <agent name="devices" class="mqtt.subscribe">
    <parameter name="broker">{BROKER}</parameter>
    <parameter name="topic">devices/\${id}/value</parameter>
  </agent>
  <agent name="high" class="threshold" key="id">
    <input name="devices" attribute="id"/>
    <input name="devices" attribute="value"/>
    <parameter name="above">8</parameter>
  </agent>
  <agent name="too_high" class="alarm" key="id">
    <input name="high" attribute="id"/>
    <input name="high" attribute="active"/>
    <parameter name="text">The value is too high</parameter>
  </agent>`,
}, {
  name: 'plc', title: 'PLC to a file', about: 'Reads a register over Modbus, and writes a file for each day.', body: `
  <agent name="plc" class="modbus.read" period="1s">
    <parameter name="address">localhost:502</parameter>
    <parameter name="registers">level = input 0 uint16 scale=0.1</parameter>
  </agent>
  <agent name="log" class="csv.write">
    <input name="plc" attribute="level" as="level"/>
    <parameter name="path">\${time:2006-01-02}.csv</parameter>
  </agent>`,
}];

/** The text of a model. @param {string} name @param {string} body */
export function modelText(name, body) {
  return `<?xml version="1.0" encoding="UTF-8"?>\n<model name="${name}">${body}\n</model>\n`;
}
