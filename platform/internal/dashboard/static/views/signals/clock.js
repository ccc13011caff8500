// The node's time, since an edge machine's clock may be far from the browser's.

/**
 * Returns a function that gives the node's time, in milliseconds since 1970.
 * @param {AbortSignal} signal
 */
export function createClock(signal) {
  let offset = 0;
  const asked = Date.now();
  fetch('/healthz', {signal, cache: 'no-store'}).then(response => {
    // The header has whole seconds. A clock that it does not contradict is taken to be right.
    const second = Date.parse(response.headers.get('Date') ?? '');
    if (second > Date.now() || second + 1000 < asked) offset = second + 500 - Date.now();
  }, () => {});
  return () => Date.now() + offset;
}
