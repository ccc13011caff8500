// Who is logged in, and what their token allows. The node enforces that; the page only leaves out what it would refuse.

import {get, token} from './api.js';

/** @typedef {'view' | 'operate' | 'engineer' | 'admin'} Role */

/** Each role may do all that those before it may. @type {Role[]} */
const roles = ['view', 'operate', 'engineer', 'admin'];
const userKey = 'tsdl.user';

/** The token that the session is of. */
let identified = '';

export const session = {
  /** The token's name, or '' until the node has told it. */
  name: '',
  /** @type {Role} */
  role: 'view',
  /** The only model that the token is for, or ''. */
  model: '',
  /** When the token ends, or ''. */
  expires: '',

  /** Whether the token has a role for a model or, without one, for the whole cluster. @param {Role} role @param {string} [model] */
  allows(role, model = '') {
    return roles.indexOf(this.role) >= roles.indexOf(role) && (this.model === '' || this.model === model);
  },
};

/** Asks the node whose the token is, unless that is known. With another token the page begins again, since all of it was drawn for the first. */
export async function identify() {
  const asked = token();
  if (!asked || asked === identified) return;
  /** @type {{name: string, role: Role, model?: string, expires?: string}} */
  const caller = await get('/v1/whoami', AbortSignal.timeout(8000));
  if (asked !== token() || asked === identified) return;
  if (identified) return location.reload();
  // The tab's own copies of drafts may have the secrets of whoever was here before.
  if (sessionStorage.getItem(userKey) !== caller.name) {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith('tsdl.draft.')) sessionStorage.removeItem(key);
  }
  sessionStorage.setItem(userKey, caller.name);
  identified = asked;
  Object.assign(session, caller);
}

/** Forgets the token, and all else that only this tab knows. */
export function logOut() {
  sessionStorage.clear();
  location.reload();
}
