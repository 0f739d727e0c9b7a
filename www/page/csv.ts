// The admin table's export.

import { table } from './messages.js';

/** A spreadsheet would run a cell that starts like a formula, unless an apostrophe leads. */
const cell = (value: string | number | boolean) =>
  `"${String(value)
    .replace(/^[=+\-@\t\r]/, "'$&")
    .replaceAll('"', '""')}"`;

/** Downloads every message, and tells `onProgress` how far it is. */
export async function exportCsv(signal: AbortSignal, onProgress: (text: string) => void): Promise<string> {
  // Without the byte order mark, Excel does not take it for UTF-8.
  const lines = ['\ufeffid,text,pinned\r\n'];
  for await (const page of table.iterate({}, { size: 200, fresh: true, signal })) {
    lines.push(...page.map(({ id, text, pinned }) => `${[id, text, pinned].map(cell).join()}\r\n`));
    onProgress(`${lines.length - 1} messages so far.`);
  }
  const href = URL.createObjectURL(new Blob(lines, { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: 'messages.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return `${lines.length - 1} messages.`;
}
