// The browser's cache must not answer for the backend. But to say so also turns off its cache of
// preflights, so it is left unsaid where the last reply for that URL could not be reused anyway.

const MAX_URLS = 1000;

/** The URLs on other origins whose last reply the browser's cache may not use again. */
const uncacheable = new Set<string>();

function mayBeReused({ headers, ok, redirected }: Response): boolean {
  const control = headers.get('cache-control') ?? '';
  const hasLifetime =
    /max-age=(?!0\b)|stale-while/i.test(control) || headers.has('expires') || headers.has('last-modified');
  return !ok || redirected || (hasLifetime && !/no-(cache|store)/i.test(control));
}

/** Has `send` send `request` so that the backend answers it. */
export async function pastHttpCache(request: Request, send: (request: Request) => Promise<Response>) {
  const { url, method } = request;
  const mayBeCached = method === 'GET' && !uncacheable.has(url);
  const response = await send(mayBeCached ? new Request(request, { cache: 'no-cache' }) : request);
  if (uncacheable.size > MAX_URLS) uncacheable.clear();
  uncacheable[response?.type === 'cors' && !mayBeReused(response) ? 'add' : 'delete'](url);
  return response;
}
