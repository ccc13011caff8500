// The cases of TestSplices, which the page runs. It gives a list of what went wrong.
(async () => {
  const load = name => import(`/assets/views/edit/${name}.js`);
  const [{Draft, versionOf}, {Sheet}, edits, {rename}, splice, secrets, {merge}, {get}] = await Promise.all(
    ['draft', 'source/blocks', 'source/edits', 'source/rename', 'source/splice', 'secrets', '../../diff', '../../api'].map(load));
  const language = await get('/v1/language'), faults = [];
  const expect = (name, got, want) => got === want || faults.push(`${name}:\n got ${JSON.stringify(got)}\nwant ${JSON.stringify(want)}`);
  const draftOf = bytes => new Draft('m', versionOf({path: '/m.xml', files: {'/m.xml': btoa(bytes)}}));

  /** The edit gets the sheet of a scope, and returns splices. The texts are bytes. */
  function check(name, before, edit, after, component = '') {
    const draft = draftOf(before), {program} = draft;
    draft.splice(edit(new Sheet(program.components.get(component) ?? program.model, language, new Map())));
    expect(name, atob(draft.content('/m.xml')), after);
    draft.undo();
    expect(`${name}, undone`, atob(draft.content('/m.xml')), before);
  }
  const model = (...parts) => `<model>${parts.join('')}</model>`;
  const agent = (name, kind, ...inner) => `<agent name="${name}" class="${kind}"${inner.length ? `>${inner.join('')}</agent>` : '/>'}`;
  const input = (name, more = '') => `<input name="${name}"${more && ' '}${more}/>`;
  const parameter = (name, text) => `<parameter name="${name}">${text}</parameter>`;
  const renaming = (id, name, ...running) => sheet => rename(sheet.scope, sheet.blocks.get(id).tag, name, language, new Set(running)).splices;
  const setting = (id, name, value) => sheet => edits.setChild(sheet.blocks.get(id).tag, 'parameter', name, value);
  const connecting = (from, to, inlet) => ({blocks}) => edits.connect(blocks.get(to), blocks.get(to).inlets[inlet], {name: from, attribute: ''});
  const removing = id => sheet => edits.removeBlock(sheet, sheet.blocks.get(id));

  check('tabs, quotes and CRLF', "<model>\r\n\t<agent name='a' class='pid' /> <!-- stays -->\r\n</model>", connecting('b', 'a', 1),
    "<model>\r\n\t<agent name='a' class='pid'>\r\n\t\t<input name='b' as='measured'/>\r\n\t</agent> <!-- stays -->\r\n</model>");
  check('a new agent', '<model>\n    <agent name="sine" class="sine"/> <!-- its own -->\n    <!-- last -->\n</model>',
    ({scope}) => edits.addPart(scope, {kind: 'agent', of: 'sine'}, language).splices,
    '<model>\n    <agent name="sine" class="sine"/> <!-- its own -->\n    <agent name="sine2" class="sine" period="1s"/>\n    <!-- last -->\n</model>');
  check('entities stay', model(agent('a', 'expr', parameter('v', ' <!-- why --> 1 &gt; 2 '))), setting('a', 'v', '1 > 2 && 3 < 4'),
    model(agent('a', 'expr', parameter('v', ' <!-- why --> 1 &gt; 2 &amp;&amp; 3 &lt; 4 '))));
  check('CDATA stays', model(agent('a', 'expr', parameter('v', '<![CDATA[1 < 2]]>'))), setting('a', 'v', '1 < 2 && 3'), model(agent('a', 'expr', parameter('v', '<![CDATA[1 < 2 && 3]]>'))));
  check('lines', model(agent('a', 'states', parameter('rules', '\r\n    a -> b: x\n    b -> a: y\r\n  '))), setting('a', 'rules', 'a -> b: x\nb -> a: y\nb -> c: z'),
    model(agent('a', 'states', parameter('rules', '\r\n    a -> b: x\n    b -> a: y\r\n    b -> c: z\r\n  '))));
  for (const [encoding, text, bytes] of [['latin1', 'é Ω', '\xe9 &#937;'], ['shift_jis', '温度', '\x89\xb7\x93\x78']]) {
    const head = `<?xml version="1.0" encoding="${encoding}"?>`;
    check(encoding, head + model(agent('a', 'alarm')), setting('a', 'text', text), head + model(agent('a', 'alarm', parameter('text', bytes))));
  }
  const wide = text => `\xff\xfe${[...text].join('\0')}\0`;
  check('UTF-16', wide(model(agent('a', 'sine'))), renaming('a', 'b'), wide(model(agent('b', 'sine'))));
  check('a mark', `\xef\xbb\xbf${model(agent('a', 'sine'))}`, renaming('a', 'b'), `\xef\xbb\xbf${model(agent('b', 'sine'))}`);

  check('ports keep their inputs', model(agent('a', 'sine'), agent('b', 'sine'), agent('c', 'pid', input('a'), input('b'))), removing('a'),
    model(agent('b', 'sine'), agent('c', 'pid', input('b', 'as="measured"'))));
  check('a pattern outlasts one of its agents', model(agent('a1', 'sine'), agent('a2', 'sine'), agent('p', 'print', input('a*'))), removing('a1'),
    model(agent('a2', 'sine'), agent('p', 'print', input('a*'))));
  check('a formula keeps its label', model(agent('f', 'expr', input('a'), parameter('v', 'a + 1'))), connecting('b', 'f', 0),
    model(agent('f', 'expr', input('b', 'as="a"'), parameter('v', 'a + 1'))));

  const formula = name => `${name} + ${name}.value + x.log + log(2) + len("log") + $env["${name}"] + logs`;
  check('formulas', model(agent('log', 'sine'), agent('f', 'expr', input('log'), parameter('v', formula('log')))), renaming('log', 'b'),
    model(agent('b', 'sine'), agent('f', 'expr', input('b'), parameter('v', formula('b')))));
  check('states', model(agent('on', 'button'), agent('s', 'states', input('on'), parameter('rules', 'off -> on: on for 1s\non -> off: not on'))), renaming('on', 'go'),
    model(agent('go', 'button'), agent('s', 'states', input('go'), parameter('rules', 'off -> on: go for 1s\non -> off: not go'))));
  for (const name of ['b-1', 't', 'in']) {
    check(`a formula cannot say ${name}`, model(agent('a', 'sine'), agent('f', 'expr', input('a'), parameter('v', 'a * t'))), renaming('a', name),
      model(agent(name, 'sine'), agent('f', 'expr', input(name, 'as="a"'), parameter('v', 'a * t'))));
  }
  check('a running column', model(agent('a', 'sine'), agent('log', 'csv.write', input('a'))), renaming('a', 'b', 'a', 'log'),
    model('<agent name="b" class="sine" was="a"/>', agent('log', 'csv.write', input('b', 'as="a.value"'))));
  check('renamed twice', model('<agent name="b" class="sine" was="a"/>'), renaming('b', 'c', 'a'), model('<agent name="c" class="sine" was="a"/>'));
  check('renamed back', model('<agent name="b" class="sine" was="a"/>'), renaming('b', 'a', 'a'), model(agent('a', 'sine')));
  check('a name is used again', model('<agent name="b" class="sine" was="a"/>', agent('c', 'sine')), renaming('c', 'a', 'b'), model(agent('b', 'sine'), agent('a', 'sine')));
  check('out of a pattern', model(agent('r1', 'sine'), agent('r2', 'sine'), agent('p', 'print', input('r*', 'delay="true"'))), renaming('r1', 'hall'),
    model(agent('hall', 'sine'), agent('r2', 'sine'), agent('p', 'print', input('r*', 'delay="true"'), input('hall', 'delay="true"'))));
  const farm = (use, inner, port) => model(`<component name="c"><port name="${port}"/>${agent(inner, 'ewma', input(port))}</component>`,
    `<use component="c" name="${use}{item}" each="1 2">${input('s', `as="${port}"`)}</use>`, agent('s', 'sine'),
    agent('p', 'print', input(`*.${inner}`), input(`${use}2.${inner}`), input(`${use}*.${inner}`, 'as="x"')));
  check('in a component', farm('t', 'level', 'in'), renaming('level', 'height'), farm('t', 'height', 'in'), 'c');
  check('copies of a use', farm('t', 'level', 'in'), renaming('t{item}', 'vat{item}'), farm('vat', 'level', 'in'));
  check('a port', farm('t', 'level', 'in'), renaming('in', 'flow'), farm('t', 'level', 'flow'), 'c');

  const counter = (name, own) => agent(name, 'expr', input(name, own), parameter('value', 'n + 1'));
  check('a copy reads itself', model(counter('n', 'initial="0"')), ({scope, blocks}) => edits.duplicate(scope, blocks.get('n').tag).splices,
    model(counter('n', 'initial="0"'), counter('n2', 'initial="0" as="n"')));

  const refusal = (text, edit) => {
    try {
      return edit(new Sheet(draftOf(text).program.model, language, new Map())) && 'no refusal';
    } catch (error) {
      return `${error.place.line}: ${error.message}`;
    }
  };
  expect('a name that is taken', refusal(model(agent('a', 'sine'), agent('b', 'sine')), renaming('a', 'b')), '1: The name b is taken.');
  expect('a text in pieces', refusal(model('\n', agent('a', 'expr', parameter('v', '1 <!-- and --> + 2'))), setting('a', 'v', '3')),
    '2: This text is in several pieces, so edit it in the file.');

  const typed = draftOf('<a>\r\n<b>\n<c>\r\n');
  typed.type('<a>\n<b>\n<c>\n<d>\n');
  expect('typing keeps line ends', atob(typed.content('/m.xml')), '<a>\r\n<b>\n<c>\r\n<d>\r\n');

  for (const text of [
    parameter('password', 'hunter2'), '<parameter name="password">hunter2', `<!-- ${parameter('token', 'a<hunter2')} -->`, parameter('password', '<![CDATA[hunter2]]>'),
    `<constant name="A">hunter2</constant><constant name="B">{A}</constant>${parameter('password', '{B}')}`, '<argument name="DB_PW">hunter2</argument>',
    parameter('url', 'postgres://me:hunter2@db/x'), parameter('url', 'postgres://me:hunter2'), parameter('url', 'https://x/?a=1&amp;api_key=hunter2'),
    `<constant name="A">hunter2</constant>${parameter('url', 'postgres://me:{A}@db/x')}`, parameter('pin', 'hunter2'),
    parameter('headers', 'Accept: x\nAuthorization: Bearer hunter2'), parameter('headers', 'X-Plant: hunter2'), parameter('payload', '{"password": "hunter2"}'),
    '<parameter name="password" value="hunter2"/>',
  ]) {
    const stored = secrets.withoutSecrets({base: null, files: {m: {text}}}, new Set(['pin'])).files.m.text;
    expect(`the secret in ${text}`, !stored.includes('hunter2') && stored.includes(secrets.RETYPE), true);
  }
  for (const text of [parameter('password', '(hidden:a.password)'), '<parameter name="password" env="X"/>', parameter('broker', 'tcp://host:1883'),
    '<constant name="LOW_PASS">0.5</constant>', parameter('url', 'http://{HOST}:{PORT}/x'), parameter('rules', 'a -> locked_key: x'), parameter('value', 'status_code==200')]) {
    expect('no secret', secrets.withoutSecrets({base: null, files: {m: {text}}}, new Set()).files.m.text, text);
  }

  expect('a merge', merge('a\nb\nc\nd\n', 'A\nb\nc\nd\ne\n', 'a\nb\nC\nd\n'), 'A\nb\nC\nd\ne\n');
  expect('a clash', merge('a\nb\n', 'x\nb\n', 'y\nb\n'), null);
  return faults;
})()
