// Writes to the browser's storage, which may be full.

/** Reports whether there was room. Otherwise the key keeps what it had. @param {Storage} storage @param {string} key @param {string} value */
export function remember(storage, key, value) {
  try {
    storage.setItem(key, value);
    return true;
  } catch (error) {
    if (error instanceof DOMException) return false;
    throw error;
  }
}
