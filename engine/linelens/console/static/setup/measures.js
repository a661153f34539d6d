// Focus and exposure, from the pixels of a canvas.

const [WHITE, BLACK, BINS] = [250, 5, 64];
const [MOST_WHITE, LEAST_TOP] = [0.05, 110];
const EDGES = 0.02;

/**
 * How steep the steepest edges are, in percent of the brightness. So the light hardly changes it,
 * and the noise of flat ground does not count. It compares pictures of one scene only.
 */
export function sharpnessOf({ data, width, height }) {
  const grey = (x, y) => {
    const at = 4 * (y * width + x);
    return (data[at] + 2 * data[at + 1] + data[at + 2]) / 4;
  };
  const slopes = [];
  let light = 0;
  for (let y = 0; y < height - 1; y++)
    for (let x = 0; x < width - 1; x++) {
      const [a, b, c, d] = [grey(x, y), grey(x + 1, y), grey(x, y + 1), grey(x + 1, y + 1)];
      slopes.push(Math.hypot(b + d - a - c, c + d - a - b) / 2);
      light += a;
    }
  if (!light) return 0;
  const steepest = Float32Array.from(slopes)
    .sort()
    .slice(-Math.ceil(EDGES * slopes.length));
  const slope = steepest.reduce((sum, it) => sum + it) / steepest.length;
  return (100 * slope) / (light / slopes.length + BLACK);
}

/** By each pixel's brightest colour, since that is the first to be cut off. */
export function exposureOf({ data }) {
  const counts = new Array(256).fill(0);
  for (let at = 0; at < data.length; at += 4)
    counts[Math.max(data[at], data[at + 1], data[at + 2])]++;
  const sum = (from, to) => counts.slice(from, to).reduce((all, it) => all + it, 0);
  const share = (from, to) => sum(from, to) / sum(0);
  const bins = Array.from({ length: BINS }, (_, at) =>
    sum((at * 256) / BINS, ((at + 1) * 256) / BINS),
  );
  const [white, black] = [share(WHITE), share(0, BLACK + 1)];
  const advice =
    white > MOST_WHITE
      ? "Too bright, unless the white is only background."
      : share(LEAST_TOP) < 0.01
        ? "Too dark. Add light, or expose for longer."
        : null;
  return { bins, white, black, fine: !advice, advice: advice ?? "Good." };
}
