// A voucher is a second name, in first_offer/, for an outbox file. It proves that the file was written whole
// and that no copy of it has been made, so the daemon need neither wait for it nor search history.

import type { Mailbox } from "../../project/mailbox.ts";
import { stemOf } from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { discard, inFolder } from "../../system/fs/durable.ts";
import { folderOf, nameOf } from "../../system/fs/paths.ts";
import { exists, listNames, statOf } from "../../system/fs/read.ts";
import type { Mail } from "./mail.ts";

export function voucherPath(mailbox: Mailbox, name: string): string {
  return mailbox.file("first_offer", stemOf(name));
}

function freshVoucherFor(outboxPath: string): string {
  const voucher = `${folderOf(folderOf(outboxPath))}/first_offer/${stemOf(nameOf(outboxPath))}`;
  if (exists(voucher)) disk.unlink(voucher);
  return voucher;
}

/** Queues a new file directly in an outbox. It is queued once it is linked, which replaces nothing. */
export function offer(path: string, text: string): void {
  const voucher = freshVoucherFor(path);
  let linked = false;
  try {
    inFolder(folderOf(voucher), () => disk.create(voucher, text));
    disk.sync(voucher);
    inFolder(folderOf(path), () => disk.link(voucher, path));
    linked = true;
    disk.sync(folderOf(path));
  } catch (error) {
    // The caller holds the queue's lock, so no daemon of ours has touched it: an error can mean "not queued".
    if (linked) discard(path);
    discard(voucher);
    throw error;
  }
}

/** Gives a voucher to a file that has never been delivered and is about to move to `outboxPath`. It only saves time. */
export function vouchFor(path: string, outboxPath: string): void {
  bestEffort(() => {
    const voucher = freshVoucherFor(outboxPath);
    inFolder(folderOf(voucher), () => disk.link(path, voucher));
  });
}

export function hasVoucher({ name, place, stats }: Mail): boolean {
  return stats.nlink > 1 && statOf(voucherPath(place.mailbox, name))?.ino === stats.ino;
}

/** Vouchers whose file never reached the outbox, or left it by another hand. Call with the queue locked. */
export function dropOrphanVouchers(mailbox: Mailbox): void {
  const offered = new Set(listNames(mailbox.folder("outbox")).map(stemOf));
  for (const name of listNames(mailbox.folder("first_offer")))
    if (!offered.has(name)) discard(mailbox.file("first_offer", name));
}
