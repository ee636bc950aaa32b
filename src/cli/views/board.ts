import type { Project } from "../../project/project.ts";
import type { Card } from "../../protocol/cards.ts";
import { brokenRowNotices, cardsOf, DONE_LANE, parseBoard } from "../../protocol/cards.ts";
import { readBoardText } from "../../store/board.ts";
import { readTasks } from "../../store/tasks.ts";
import type { Reply } from "../reply.ts";
import { fit, paint, screenWidth } from "./terminal.ts";

const NARROWEST_LANE = 13;
const SHOWN_PER_LANE = 20;

/** The lanes side by side, in as many bands as the screen's width needs. */
export function boardView(project: Project): Reply {
  const table = parseBoard(readBoardText(project.root) ?? "");
  const cards = cardsOf(table);
  const names = new Set([...project.roles.map(({ name }) => name), ...cards.map(({ lane }) => lane)]);
  names.delete(DONE_LANE);
  const lanes = [...names, DONE_LANE].map((lane) => ({ lane, cards: cards.filter((card) => card.lane === lane) }));
  const tasks = readTasks(project.root);
  const marked = (card: Card): string => {
    const { cancelled, dropped, waits } = tasks.forCard(card);
    return `${cancelled ? "[cancelled] " : dropped ? "[dropped] " : waits ? "[waits] " : ""}${card.name}`;
  };

  const text = (): string[] => {
    const bands = Math.ceil(lanes.length / Math.floor((screenWidth() + 2) / (NARROWEST_LANE + 2)));
    const perBand = Math.ceil(lanes.length / bands);
    const width = Math.min(Math.floor((screenWidth() + 2) / perBand) - 2, 40);
    const columns = lanes.map(({ lane, cards: own }) => {
      const count = ` ${own.length}`;
      const shown = (lane === DONE_LANE ? own.toReversed() : own)
        .slice(0, SHOWN_PER_LANE)
        .map((card) => fit(marked(card), width));
      const more = own.length > shown.length ? [paint("dim", fit(`and ${own.length - shown.length} more`, width))] : [];
      return [
        paint("bold", fit(lane, width - count.length)) + paint("dim", count),
        paint("dim", "─".repeat(width)),
        ...shown,
        ...more,
      ];
    });
    return Array.from({ length: bands }, (_, band) => columns.slice(band * perBand, (band + 1) * perBand)).flatMap(
      (band, index) => {
        const height = Math.max(0, ...band.map((column) => column.length));
        const rows = Array.from({ length: height }, (_, row) =>
          band
            .map((column) => column[row] ?? " ".repeat(width))
            .join("  ")
            .trimEnd(),
        );
        return index > 0 ? ["", ...rows] : rows;
      },
    );
  };
  return {
    text,
    json: () => ({ lanes }),
    styled: true,
    notices: [
      ...brokenRowNotices(table),
      ...(cards.length > 0 ? [] : ["The board has no cards. To add one, run: swarmforge task NAME"]),
    ],
  };
}
