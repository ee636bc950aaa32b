/** Two neighbours that changed places are the likeliest slip, and count a little less than any other. */
function editDistance(a: string, b: string): number {
  let twoAbove: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const change = (above[column - 1] ?? 0) + (a[row - 1] === b[column - 1] ? 0 : 1);
      const isSwap = a[row - 1] === b[column - 2] && a[row - 2] === b[column - 1];
      const swap = isSwap ? (twoAbove[column - 2] ?? 0) + 0.9 : change;
      current.push(Math.min(change, swap, (above[column] ?? 0) + 1, (current[column - 1] ?? 0) + 1));
    }
    [twoAbove, above] = [above, current];
  }
  return above[b.length] ?? 0;
}

/** ` Did you mean 'x'?` for the nearest valid spelling, or nothing if none is near. */
export function didYouMean(typed: string, valid: readonly string[]): string {
  if (typed.length > 80) return "";
  let nearest: string | undefined;
  let least = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of valid) {
    const [a, b] = [typed.toLowerCase(), candidate.toLowerCase()];
    const distance = a.length >= 3 && b.startsWith(a) ? 1 : editDistance(a, b);
    if (distance < least && distance < b.length) [nearest, least] = [candidate, distance];
  }
  return nearest === undefined ? "" : ` Did you mean '${nearest}'?`;
}

export function isOneOf<T extends string>(valid: readonly T[], value: string | undefined): value is T {
  return valid.includes(value as T);
}
