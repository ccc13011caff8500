// Renames and deletes each block of the open draft for TestEditsOfExamples, and gives a list of what went wrong.
(async () => {
  const load = name => import(`/assets/views/edit/${name}.js`);
  const [store, {Sheet}, {removeBlock}, {rename}, {get, send}] = await Promise.all(['store', 'source/blocks', 'source/edits', 'source/rename', '../../api'].map(load));
  const kept = store.byId(new URLSearchParams(location.hash.split('?')[1]).get('draft')), draft = new kept.constructor('', kept.version);
  const language = await get('/v1/language'), bytes = JSON.stringify(draft.submission()), faults = [];
  const comments = () => String(Object.values(draft.version.files).flatMap(({text}) => text.match(/<!--[^]*?-->/g) ?? []));
  /** Who reads whom, by the agents' numbers, or else the number of mistakes: an example may need a plugin or a file. */
  const wiring = () => send('POST', '/v1/previews', draft.submission()).then(({model: {agents}}) =>
    JSON.stringify(agents.map(({inputs}) => inputs.map(input => [agents.findIndex(({name}) => name === input.agent), input.attribute]))),
  error => `${error.diagnostics.length} mistakes`);
  const [wired, commented] = [await wiring(), comments()];
  for (const scope of draft.program.scopes) {
    const sheet = new Sheet(scope, language, new Map());
    for (const block of sheet.blocks.values()) {
      const fault = text => faults.push(`${scope.name} ${block.id}: ${text}`);
      draft.splice(rename(scope, block.tag, `new_${block.id}`, language, new Set()).splices);
      const now = await wiring();
      if (now !== wired) fault(`a rename changes the wiring from ${wired} to ${now}`);
      if (comments() !== commented || JSON.stringify(draft.submission()) === bytes) fault('a rename changes comments, or nothing');
      draft.undo();
      draft.splice(removeBlock(sheet, block));
      if (!draft.program.scopes) fault('deleting it breaks the XML');
      draft.undo();
      if (JSON.stringify(draft.submission()) !== bytes) fault('undo gives other bytes');
    }
  }
  return faults;
})()
