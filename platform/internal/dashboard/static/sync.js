// Brings what is on screen up to date in place, so that focus, selection and scrolling stay.

/**
 * Makes an element's children equal to the wanted ones. Those that stay keep their own listeners,
 * so events are best handled further up.
 * @param {Node} parent @param {Node[]} wanted
 */
export function sync(parent, wanted) {
  wanted.forEach((fresh, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.appendChild(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof Element && fresh instanceof Element) syncElement(old, fresh);
    else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** @param {Element} old @param {Element} fresh */
function syncElement(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  sync(old, [...fresh.childNodes]);
}

/** The key of each element that {@link syncKeyed} has made. @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Gives a list an element for each item. One whose key stays is neither made again nor taken from under a finger.
 * @template T
 * @param {HTMLElement} parent which takes the focus if its holder goes @param {T[]} items @param {(item: T) => string} keyOf @param {(item: T) => Element} create
 */
export function syncKeyed(parent, items, keyOf, create) {
  const wanted = new Map(items.map(item => [keyOf(item), item])), focused = document.activeElement, hadFocus = parent.contains(focused);
  const known = new Map([...parent.children].map(child => [keys.get(child) ?? '', child]));
  for (const [key, child] of known) if (!wanted.has(key)) child.remove();
  [...wanted].forEach(([key, item], i) => {
    const child = known.get(key) ?? create(item);
    keys.set(child, key);
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
  if (hadFocus && document.activeElement !== focused) (focused instanceof HTMLElement && focused.isConnected ? focused : parent).focus({preventScroll: true});
}
