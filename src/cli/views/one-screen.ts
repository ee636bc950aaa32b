// Lists that share one screen.
import { clip, paint, screenWidth, unpainted, widthOf } from "./terminal.ts";

export interface Block {
  title: string[];
  /** Each entry's lines, the most urgent first. There need be no more of them than a screen has rows. */
  entries: string[][];
  /** How many there are in all. */
  count: number;
}

/** A line that is wider than the screen takes several of its rows. */
function rowsOf(lines: string[]): number {
  const width = screenWidth();
  return lines.reduce((sum, line) => sum + (line.length <= width ? 1 : Math.ceil(widthOf(unpainted(line)) / width)), 0);
}

/** Each of `turns` lets one block grow to so many entries, as far as `height` allows. An empty block is left out. */
export function oneScreen(blocks: Block[], turns: [Block, number][], height: number, more: string): string[] {
  const shown = new Map(blocks.map((block) => [block, 0]));
  const present = blocks.filter(({ count, title }) => count > 0 || title.length > 0);
  let used = present.reduce((sum, { title, count }) => sum + rowsOf(title) + (count > 0 ? 1 : 0) + 1, -1);
  for (const [index, [block, most]] of turns.entries()) {
    for (let count = shown.get(block) ?? 0; count < Math.min(most, block.entries.length); count++) {
      const growth = rowsOf(block.entries[count] ?? []) - (count + 1 === block.count ? 1 : 0);
      // The most urgent entry is shown whatever it costs the rest.
      if (used + growth > height && index > 0) break;
      used += growth;
      shown.set(block, count + 1);
    }
  }
  const parts = present.map((block) => {
    const count = shown.get(block) ?? 0;
    const rest =
      count < block.count
        ? [paint("dim", clip(`${count > 0 ? "and " : ""}${block.count - count} more; ${more}`, screenWidth()))]
        : [];
    return [...block.title, ...block.entries.slice(0, count).flat(), ...rest];
  });
  const spaced = parts.flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
  return used <= height ? spaced : parts.flat().slice(0, height);
}
