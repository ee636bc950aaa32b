// Lists that share one screen.
import { screenWidth, unpainted, widthOf } from "./terminal.ts";

export interface Block {
  /** The lines above its entries, given how many of those are left out. */
  title(hidden: number): string[];
  /** Each entry's lines, the most urgent first. There need be no more of them than a screen has rows. */
  entries: string[][];
  /** How many there are in all. */
  count: number;
  /** Its title says something even with no entry under it. */
  isKept?: boolean;
}

/** Below this, blank lines cost more than they give. */
const ROOMY = 18;

/** A line that is wider than the screen takes several of its rows. */
function rowsOf(lines: string[]): number {
  const width = screenWidth();
  return lines.reduce((sum, line) => sum + (line.length <= width ? 1 : Math.ceil(widthOf(unpainted(line)) / width)), 0);
}

/** Each of `turns` lets one block grow to so many entries, as far as `height` allows. */
export function oneScreen(blocks: Block[], turns: [Block, number][], height: number): string[] {
  const gap = height >= ROOMY ? [""] : [];
  const shown = new Map(blocks.map((block) => [block, 0]));
  const headOf = (block: Block, count: number): string[] =>
    count > 0 || block.isKept ? [...gap, ...block.title(block.count - count)] : [];
  let used = rowsOf(blocks.flatMap((block) => headOf(block, 0))) - gap.length;
  for (const [index, [block, most]] of turns.entries()) {
    for (let count = shown.get(block) ?? 0; count < Math.min(most, block.entries.length); count++) {
      const growth =
        rowsOf([...headOf(block, count + 1), ...(block.entries[count] ?? [])]) - rowsOf(headOf(block, count));
      // The most urgent entry is shown whatever it costs the rest.
      if (used + growth > height && index > 0) break;
      used += growth;
      shown.set(block, count + 1);
    }
  }
  const lines = blocks.flatMap((block) => {
    const count = shown.get(block) ?? 0;
    return [...headOf(block, count), ...block.entries.slice(0, count).flat()];
  });
  return lines.slice(gap.length, gap.length + height);
}
