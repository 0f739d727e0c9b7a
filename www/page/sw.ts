// The demo's service worker. It keeps the demo's own files for when there is no network, and leaves the API alone.

/** Every file of the build. The bundler fills it in. */
declare const FILES: string[];

interface WorkerEvent extends Event {
  request: Request;
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
}

const on = (type: string, listener: (event: WorkerEvent) => void) => addEventListener(type, listener as EventListener);

on('install', (event) => event.waitUntil(caches.open('demo').then((cache) => cache.addAll(FILES))));
on('fetch', (event) => {
  const { pathname } = new URL(event.request.url);
  const stored = async () => (await caches.match(pathname)) ?? Response.error();
  if (FILES.includes(pathname)) event.respondWith(fetch(event.request).catch(stored));
});

export {};
