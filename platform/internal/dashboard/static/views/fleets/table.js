// One page of a keyed agent's keys. The node searches, filters and sorts them, and the address holds how.

import {ApiError, messageOf, poll} from '../../api.js';
import {h, setText} from '../../dom.js';
import {exactValue, formatAge, formatCount, formatMoment, formatValue, plural} from '../../format.js';
import {getKeys, isAbnormal} from '../../keys.js';
import {badgesOf, overridesOf} from '../../marks.js';
import {sync} from '../../sync.js';
import {trendLink} from '../signals/route.js';

/** @import {App} from '../../app.js' */
/** @import {Agent, KeyColumn, KeyTable} from '../../types.js' */

/** The rows of a page, and the last page that the node gives. */
const [ROWS, LAST_PAGE] = [100, 1000];

/** @param {App} app @param {() => Agent} chosen @param {(agent: string, table: KeyTable | null) => void} onTable @param {AbortSignal} signal */
export function createKeyTable(app, chosen, onTable, signal) {
  let asking = new AbortController(), [due, typing] = [0, 0];
  const pageNumber = () => Math.min(LAST_PAGE, Math.max(1, Math.trunc(Number(app.params.get('page'))) || 1));
  const search = h('input', {class: 'field', id: 'key-search', type: 'search', autocomplete: 'off', 'aria-label': 'Search keys', oninput() {
    clearTimeout(typing);
    typing = setTimeout(() => signal.aborted || ask({search: search.value.trim(), page: ''}), 150);
  }});
  const where = h('input', {
    class: 'field mono', id: 'key-where', type: 'search', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', 'aria-label': 'Condition', 'aria-errormessage': 'key-error',
  });
  where.addEventListener('change', () => ask({where: where.value.trim(), page: ''}));
  where.addEventListener('input', () => where.value || ask({where: '', page: ''}));
  const count = h('span', {class: 'muted number key-count', role: 'status'});
  const [previous, next] = [-1, 1].map(by => h('button', {class: 'button', onclick: () => ask({page: String(pageNumber() + by)})}, by < 0 ? 'Previous' : 'Next'));
  const pager = h('span', {class: 'row', hidden: true}, previous, next);
  const error = h('p', {class: 'callout error mono', id: 'key-error', role: 'alert'}), warning = h('p', {class: 'callout warn', role: 'status'});
  const table = h('table', {class: 'table key-table', onclick({target}) {
    const column = target instanceof Element ? target.closest('button')?.dataset.sort : undefined;
    if (column !== undefined) ask({sort: column, page: ''});
  }});
  const scroller = h('div', {class: 'key-scroller'}, table);

  /** @param {Record<string, string>} params */
  function ask(params) {
    app.setParams({agent: chosen().name, ...params});
    askAgain();
  }

  function askAgain() {
    asking.abort();
    [asking, due] = [new AbortController(), 0];
    table.ariaBusy = 'true';
    scroller.scrollTop = 0;
  }

  function followRoute() {
    search.value = app.params.get('search') ?? '';
    where.value = app.params.get('where') ?? '';
    search.placeholder = `Search ${chosen().key}`;
    askAgain();
  }

  async function load() {
    const began = performance.now(), agent = chosen(), {params} = app, wanted = AbortSignal.any([signal, asking.signal]), offset = (pageNumber() - 1) * ROWS;
    if (began < due || app.connection !== 'live') return;
    const question = Object.fromEntries(['where', 'search', 'sort'].map(name => [name, params.get(name) ?? '']));
    try {
      const answer = await getKeys(app, agent.name, {...question, offset: String(offset), limit: String(ROWS)}, wanted);
      if (answer.rows.length === 0 && offset > 0) return ask({page: String(Math.ceil(answer.matching / ROWS))});
      onTable(agent.name, answer);
      show(agent, answer, offset, question.sort || answer.columns[0].name);
    } catch (cause) {
      if (wanted.aborted) return;
      const mistake = cause instanceof ApiError && cause.status === 400;
      if (!mistake) onTable(agent.name, null);
      show(agent, null, 0, '');
      setText(error, messageOf(cause));
      where.ariaInvalid = String(mistake && question.where !== '');
    }
    table.ariaBusy = null;
    due = performance.now() + Math.max(1000, 8 * (performance.now() - began)); // which bounds what a large fleet costs its nodes
  }

  /** @param {Agent} agent @param {KeyTable | null} answer @param {number} offset @param {string} sort */
  function show(agent, answer, offset, sort) {
    setText(error, '');
    setText(warning, answer?.unknown ? `Some keys are missing: ${answer.unknown.join('; ')}.` : '');
    setText(count, answer ? describeCount(answer, offset) : '');
    where.ariaInvalid = null;
    pager.hidden = !answer || answer.matching <= ROWS;
    previous.disabled = offset === 0;
    next.disabled = !answer || offset + ROWS >= answer.matching || pageNumber() === LAST_PAGE;
    if (!answer) return sync(table, []);
    const example = answer.columns.slice(1).findLast(({type}) => type === 'float' || type === 'int');
    where.placeholder = example ? `Filter, such as ${example.name} > 8` : 'Filter by a condition';
    const none = h('tr', null, h('td', {class: 'empty-row muted', colspan: answer.columns.length + 1}, answer.total > 0 ? 'No key matches.' : 'No key has had a sample yet.'));
    sync(table, [
      h('thead', null, h('tr', null, answer.columns.map(column => heading(column, sort)), h('th', {scope: 'col', class: 'number'}, 'Age'))),
      h('tbody', null, answer.rows.length > 0 ? answer.rows.map(row => keyRow(app, agent, answer.columns, row)) : none),
    ]);
  }

  addEventListener('hashchange', followRoute, {signal});
  followRoute();
  poll(50, load, signal);
  return h('section', {class: 'keys', 'aria-label': 'Keys'}, h('div', {class: 'toolbar'}, search, where, h('span', {class: 'spacer'}), count, pager), error, warning, scroller);
}

/** @param {KeyTable} table @param {number} offset */
function describeCount({rows, matching, total}, offset) {
  const all = matching < total ? `${formatCount(matching)} of ${plural(total, 'key')}` : plural(total, 'key');
  return matching > rows.length ? `${all} · ${formatCount(offset + 1)} to ${formatCount(offset + rows.length)}` : all;
}

/** @param {KeyColumn} column */
function isNumber({type}) {
  return type === 'float' || type === 'int';
}

/** The first click puts the greatest first, or for text the least. @param {KeyColumn} column @param {string} sort */
function heading(column, sort) {
  const {name} = column, order = sort === name ? 'ascending' : sort === `-${name}` ? 'descending' : null;
  const descend = order ? order === 'ascending' : column.type !== 'string';
  return h('th', {scope: 'col', class: isNumber(column) && 'number', 'aria-sort': order}, h('button', {'data-sort': descend ? `-${name}` : name}, name));
}

/** Each value links to its trend, and the key to all of them. @param {App} app @param {Agent} agent @param {KeyColumn[]} columns @param {KeyTable['rows'][0]} row */
function keyRow(app, agent, [keyColumn, ...columns], {key, values}) {
  const hasTrend = (/** @type {KeyColumn} */ column) => [app.described.get(column.agent)].some(writer => writer?.keyed_by && !writer.foreign);
  const trendOf = (/** @type {KeyColumn[]} */ some) => trendLink(app, some.map(column => ({agent: column.agent, attribute: column.attribute, key})));
  const latest = Math.max(...Object.values(values).map(({time}) => Date.parse(time)));
  return h('tr', null,
    h('th', {scope: 'row', class: isNumber(keyColumn) && 'number'}, h('a', {href: trendOf(columns.filter(hasTrend)), title: `Plot all that ${agent.name} has of ${key}`}, key || '""')),
    columns.map(column => {
      const reading = Object.hasOwn(values, column.name) ? values[column.name] : undefined, text = reading ? formatValue(reading.value) : '–';
      const title = reading && `${exactValue(reading.value)} at ${formatMoment(reading.time)}`, quiet = !reading || reading.value === false;
      const tone = quiet ? 'muted' : reading.value === true && isAbnormal(app.described.get(column.agent), column.attribute) ? 'abnormal' : '';
      return h('td', {class: `${isNumber(column) ? 'number' : ''} ${tone}`, 'data-column': column.name},
        hasTrend(column) ? h('a', {href: trendOf([column]), title}, text) : h('span', {title}, text),
        reading?.quality === 'stale' && h('span', {class: 'badge warn'}, 'stale'),
        badgesOf({forces: overridesOf(app.agents.get(column.agent), column.attribute, key).forces}));
    }),
    h('td', {class: 'number muted'}, Number.isFinite(latest) ? formatAge((app.now() - latest) / 1000) : ''));
}
