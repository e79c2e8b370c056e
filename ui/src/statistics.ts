import type { Figure } from "./api";

export function known(values: (Figure | undefined)[]): number[] {
  return values.filter((value) => typeof value === "number");
}

export function highest(values: (Figure | undefined)[]): Figure {
  return known(values).reduce<Figure>((most, value) => Math.max(most ?? value, value), null);
}

export function lowest(values: (Figure | undefined)[]): Figure {
  return known(values).reduce<Figure>((least, value) => Math.min(least ?? value, value), null);
}

export function mean(values: Figure[]): Figure {
  const numbers = known(values);
  return numbers.length > 0 ? numbers.reduce((sum, value) => sum + value) / numbers.length : null;
}

export function median(values: (Figure | undefined)[]): Figure {
  const sorted = known(values).sort((a, b) => a - b);
  return sorted[Math.floor((sorted.length - 1) / 2)] ?? null;
}

/** One figure for each point, from that point of all the rows. */
export function across(rows: Figure[][], combine: (values: (Figure | undefined)[]) => Figure): Figure[] {
  return (rows[0] ?? []).map((_, point) => combine(rows.map((row) => row[point])));
}

/** The places of the few values that lie far from the rest, the farthest first. */
export function outliers(values: Figure[], leastDifference: number): number[] {
  const middle = median(values) ?? 0;
  const distances = values.map((value) => Math.abs((value ?? middle) - middle));
  const threshold = Math.max(middle * 0.2, 5 * (median(distances) ?? 0), leastDifference);
  return distances
    .map((distance, place) => ({ distance, place }))
    .filter(({ distance }) => distance > threshold)
    .sort((one, other) => other.distance - one.distance)
    .slice(0, 5)
    .map(({ place }) => place);
}
