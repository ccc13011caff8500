<model checkpoint="30ms">
  <agent name="fleet" class="expr" period="2">
    <input name="fleet" attribute="n" as="n"/>
    <parameter name="n">n + 1</parameter>
    <parameter name="id">n >= 80 ? -1 : int(n) % 40</parameter>
  </agent>
  <agent name="smooth" class="ewma" key="id">
    <input name="fleet" attribute="id"/>
    <input name="fleet" attribute="n"/>
    <parameter name="alpha">0.5</parameter>
  </agent>
</model>
