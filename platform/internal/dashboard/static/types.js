// The API's JSON, as docs/api.md describes it. Only the type checker reads this file.

/** @typedef {number | bigint | boolean | string | (number | string)[]} Value NaN and the infinities are strings. */
/** @typedef {{value: Value, time: string, arrived?: string, quality: 'good' | 'stale', forced?: boolean}} Reading */
/** @typedef {Record<string, Reading>} Attributes */
/** @typedef {Record<string, Attributes>} Values The attributes of several agents, by name. */
/** @typedef {{agent: string, attributes: Attributes, gap?: boolean}} Sample */
/** @typedef {{agent: string, attribute: string, key?: string}} Signal */
/** @typedef {{time: string, value?: Value, min?: Value, max?: Value, count: number, quality: string}} TrendPoint */
/**
 * @typedef {{since: string, until: string, more?: boolean, series: {attribute: string, type: string, points: TrendPoint[]}[],
 *   gaps: {from: string, to: string}[], unreachable?: string[]}} Trend
 */
/** @typedef {{name: string, type: string, agent: string, attribute: string}} KeyColumn */
/**
 * @typedef {{columns: KeyColumn[], rows: {key: string, values: Attributes}[], total: number, matching: number,
 *   true: Record<string, number>, unknown?: string[]}} KeyTable
 */
/** @typedef {{model: string, agent: string, key: string, state: string, priority: number, text: string, since: string, until?: string}} Alarm */
/** @typedef {{alarms: Alarm[], omitted?: number, unknown?: string[]}} AlarmList */
/** @typedef {{agent: string, attribute: string, key?: string, value?: string, stale?: boolean, remaining_s?: number}} Force */

/** @typedef {{leader: string, nodes: NodeStatus[], models: ModelStatus[], warnings?: string[], moves?: Moved[]}} Status */
/** @typedef {{time: string, model: string, agent: string, from: string, to: string, reason: string}} Moved */
/** @typedef {{cpu: number, memory: number, net_in: number, net_out: number}} Resources */
/** @typedef {{node: string, pheromone?: Record<string, number>, base_pheromone: number, retiring?: boolean}} Link */
/**
 * @typedef {{strategy: string, links: Link[] | null, requests: number, accepted: number, hops: number,
 *   messages: number, dropped: number}} Negotiation
 */
/**
 * @typedef {{name: string, state: 'joining' | 'alive' | 'draining' | 'leaving' | 'dead', voter: boolean, queue: number,
 *   address?: string, labels?: Record<string, string>, capacity?: Resources, load?: Resources, others?: Resources,
 *   witness?: boolean, build?: {version: string}, negotiation?: Negotiation, tree?: {parent?: string}}} NodeStatus
 */
/**
 * @typedef {{name: string, version: number, clock: 'real' | 'virtual', ended: boolean, error?: string,
 *   elapsed_s: number, agents: AgentStatus[], settings?: Setting[], forces?: Force[]}} ModelStatus
 */
/** @typedef {'created' | 'initialized' | 'running' | 'holding' | 'completion' | 'failed'} AgentState */
/**
 * @typedef {{name: string, class: string, node: string, state: AgentState, epoch: number, reason?: string,
 *   steps: number, missed: number, late: number, dropped: number, skipped: number, failures: number, outages: number,
 *   lateness_us: {p50: number, p99: number}, keys?: number, evicted?: number, refused?: number, tasks?: TaskStatus, demand?: Demand,
 *   error?: string, outage?: string, files?: string[], forces?: Force[], settings?: Setting[]}} AgentStatus The page adds the last two.
 */
/** @typedef {{cpu: number, memory: number, bytes: number, rate: number}} Demand */
/**
 * @typedef {{waiting: number, away: number, offers: number, taken: number, mean_hops: number, retries: number,
 *   task_s: number, ran: Record<string, number> | null}} TaskStatus
 */

/**
 * @typedef {{name: string, version: number, clock: 'real' | 'virtual', agents: Agent[], order: number[],
 *   uses?: {name: string, component: string, parent?: string}[], classes: Record<string, Class>, settings?: Setting[]}} Description
 */
/**
 * @typedef {{name: string, class: string, period_ms: number, file?: string, line?: number, container?: string,
 *   use?: string, where?: string, key?: string, keyed_by?: string, recorded?: boolean, tasks?: boolean, of?: string, foreign?: boolean, parameters: Parameter[],
 *   inputs: Input[], attributes: {name: string, type: string}[]}} Agent
 */
/** @typedef {{name: string, value?: string, env?: string, hidden?: boolean}} Parameter */
/** @typedef {{value?: string, env?: string, hidden?: boolean}} ShownValue */
/** @typedef {{agent: string, parameter: string, set?: ShownValue, file?: ShownValue}} Setting */
/** @typedef {{agent: string, parameter: string, old?: ShownValue, new?: ShownValue}} ParameterChange */
/** @typedef {{agent: string, attribute: string, label?: string, delayed?: boolean}} Input */
/** @typedef {{summary: string, parameters: ClassParameter[]}} Class */
/**
 * @typedef {{name: string, type: string, doc?: string, default?: string, enum?: string[], min?: string, max?: string,
 *   required?: boolean}} ClassParameter
 */

/**
 * @typedef {{model: string, version: number, added?: string[], changed?: string[], removed?: string[],
 *   verdicts?: {agent: string, verdict: string, reason: string}[],
 *   parameters?: ParameterChange[], kept_settings?: Setting[], ended_settings?: Setting[],
 *   revision?: number, renamed?: {from: string, to: string}[], restored?: string[], set_aside?: string[],
 *   placed?: Record<string, string>, notes?: string[]}} Change
 */
/** @typedef {{path: string, files: Record<string, string>, set?: Record<string, string>, name?: string}} Submission */
/** @typedef {{file: string, line: number, column: number, message: string}} Diagnostic */

export {};
