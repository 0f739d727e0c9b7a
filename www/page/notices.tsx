// What has come of a person's actions. It outlasts the row and the screen that they began on.

import { useSyncExternalStore } from 'react';
import { reasonOf } from './network.js';

type Actions = Record<string, () => unknown>;

let notices: Record<string, [text: string, actions: Actions] | undefined> = {};
const changes = new EventTarget();

/** Takes the place of the notice with the same `key`. With no `text`, that just goes. */
export function notify(key: string, text?: string, actions: Actions = {}): void {
  notices = { ...notices, [key]: text ? [text, actions] : undefined };
  changes.dispatchEvent(new Event('change'));
}

const subscribe = (listener: () => void) => (
  changes.addEventListener('change', listener),
  () => changes.removeEventListener('change', listener)
);

export function Notices() {
  const all = Object.entries(useSyncExternalStore(subscribe, () => notices));
  return (
    <div className="notices" role="status">
      {all.map(
        ([key, notice]) =>
          notice && (
            <p key={key}>
              <span>{notice[0]}</span>
              {Object.entries(notice[1].Cancel ? notice[1] : { ...notice[1], Close() {} }).map(([label, act]) => (
                <button key={label} name={label} onClick={() => (notify(key), void act())}>
                  {label}
                </button>
              ))}
            </p>
          ),
      )}
    </div>
  );
}

/** Runs a long task, one of its `name` at a time, with its progress and a button that cancels it. */
export function runTask(
  name: string,
  task: (signal: AbortSignal, progress: (text: string) => void) => Promise<string>,
): void {
  if (notices[name]?.[1].Cancel) return;
  const controller = new AbortController();
  const { signal } = controller;
  const progress = (text: string) => notify(name, `${name}: ${text}`, { Cancel: () => controller.abort() });
  progress('starting…');
  void task(signal, progress)
    .catch((error) => (signal.aborted ? 'cancelled.' : `failed. ${reasonOf(error)}`))
    .then((text) => notify(name, `${name}: ${text}`));
}
