<model name="smoothing" duration="1s">
  <plugin path="."/>

  <agent name="signal" class="step" period="100ms">
    <parameter name="at">200ms</parameter>
    <parameter name="before">0</parameter>
    <parameter name="after">8</parameter>
  </agent>

  <agent name="smoothed" class="smooth">
    <input name="signal"/>
    <parameter name="alpha">0.5</parameter>
  </agent>

  <agent name="out" class="print">
    <input name="signal" as="signal"/>
    <input name="smoothed" as="smoothed"/>
  </agent>
</model>
