// A station's products.

/** Returns the content of the step, or null to leave the step out. */
export function productPanel(draft, signal) {
  return null;
}
