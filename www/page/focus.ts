// Keeps the keyboard's focus with its row. Where the row has gone, the one in its place takes the focus:
// the row itself, so that one more Enter presses no other row's button.

let last: { element: HTMLElement; id: string | undefined; list: HTMLElement; index: number } | undefined;
/** The view follows a row only for someone who is using the keyboard. */
let isByKeyboard = false;

function remember({ target }: FocusEvent): void {
  const element = target as HTMLElement;
  const row = element.closest<HTMLElement>('main li');
  isByKeyboard = element.matches(':focus-visible');
  last = row
    ? { element, id: row.dataset.id, list: row.parentElement!, index: [...row.parentElement!.children].indexOf(row) }
    : undefined;
}

function restore(): void {
  if (!last || last.element.isConnected || document.activeElement !== document.body) return;
  const { element, id, list, index } = last;
  const row = document.querySelector<HTMLElement>(`main li[data-id="${id}"]`);
  const same = row?.querySelector<HTMLElement>(`[name="${element.getAttribute('name')}"]`);
  const near = same ?? row ?? ((list.children[index] ?? list.lastElementChild ?? list) as HTMLElement);
  if (!same) near.tabIndex = -1;
  near.focus({ preventScroll: !row || !isByKeyboard });
}

export function keepFocus(): void {
  addEventListener('focusin', remember);
  new MutationObserver(restore).observe(document.body, { childList: true, subtree: true });
}
