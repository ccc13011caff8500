// Who is logged in, and what their token allows. The node enforces that; the page only leaves out what it would refuse.

/** @typedef {'view' | 'operate' | 'engineer' | 'admin'} Role */

/** Each role may do all that those before it may. @type {Role[]} */
const roles = ['view', 'operate', 'engineer', 'admin'];

export const session = {
  /** The token's name. */
  name: 'key',
  /** @type {Role} */
  role: 'admin',
  /** The models to which the token is limited, or none if it is for all. @type {string[]} */
  models: [],

  /** Whether the token has a role for a model or, without one, for the whole cluster. @param {Role} role @param {string} [model] */
  allows(role, model = '') {
    return roles.indexOf(this.role) >= roles.indexOf(role) && (this.models.length === 0 || this.models.includes(model));
  },
};
