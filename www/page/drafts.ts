// What someone has typed and not saved. It outlasts its field, the screen and a reload.

import { useSyncExternalStore } from 'react';

const changes = new EventTarget();

export const draftOf = (name: string): string | undefined => sessionStorage.getItem(`draft ${name}`) ?? undefined;

/** With no `text`, the draft goes. */
export function setDraft(name: string, text?: string): void {
  if (text === undefined) sessionStorage.removeItem(`draft ${name}`);
  else sessionStorage.setItem(`draft ${name}`, text);
  changes.dispatchEvent(new Event('change'));
}

function subscribe(listener: () => void) {
  changes.addEventListener('change', listener);
  return () => changes.removeEventListener('change', listener);
}

export const useDraft = (name: string): string | undefined => useSyncExternalStore(subscribe, () => draftOf(name));
