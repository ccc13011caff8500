/** @param {HTMLElement} root @param {import('./app.js').App} app */
export function mountAgentPanel(root, app) {
  app.on('agent', () => { root.hidden = !app.agent; });
}
