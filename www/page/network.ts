// The demo's line to its backend: it adds latency, can be cut, and counts the bytes that arrive.

/** How long a request may take, beside the latency. */
const TIMEOUT = 8000;

let cut = new AbortController();

export const isOffline = () => cut.signal.aborted || !navigator.onLine;

export const network = {
  latency: 100,
  failsWrites: false,
  /** A reload leaves the line cut. */
  wasCut: sessionStorage.getItem('offline') === 'true',
  setOffline(isCut: boolean): void {
    sessionStorage.setItem('offline', String(isCut));
    if (isCut) return cut.abort(new TypeError('the demo is switched offline'));
    cut = new AbortController();
    dispatchEvent(new Event('online'));
  },
};

if (network.wasCut) network.setOffline(true);

/** A `fetch` that counts the bytes of its replies, as they came: in gzip. */
export class Meter {
  bytes = 0;
  requests = 0;

  readonly fetch = async (request: Request): Promise<Response> => {
    request.headers.set('x-latency', String(network.latency));
    if (network.failsWrites) request.headers.set('x-fail', '1');
    if (!isOffline()) this.requests++;
    const { signal } = request;
    signal.throwIfAborted();
    // A reply may cross the wire though its caller has given up, so the request goes on, and is counted.
    const arrival = fetch(request, { signal: cut.signal }).then((response) => this.count(response, signal));
    return new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      arrival.then(resolve, reject);
    });
  };

  private count(response: Response, signal: AbortSignal): Response {
    const length = response.headers.get('content-length');
    this.bytes += Number(length);
    if (length || !response.body) return response;
    // The change stream has no length, so it is counted as it comes.
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, next) => ((this.bytes += chunk.length), next.enqueue(chunk)),
    });
    return new Response(response.body.pipeThrough(counter, { signal }), response);
  }

  async json<T>(url: string, init?: RequestInit): Promise<T> {
    const [signal, hasLeft] = [AbortSignal.timeout(TIMEOUT + network.latency), !isOffline()];
    // A failure's body need not be JSON.
    const read = async (response: Response) =>
      [response, (await (response.ok ? response.json() : response.json().catch(() => {}))) as unknown] as const;
    const [{ ok, status }, body] = await this.fetch(new Request(url, { cache: 'no-store', signal, ...init }))
      .then(read)
      .catch((cause: unknown) =>
        Promise.reject(
          Object.assign(new Error('no answer', { cause }), { hasLeft, code: signal.aborted ? 'timeout' : 'network' }),
        ),
      );
    if (!ok) throw Object.assign(new Error(`status ${status}`), { status, body });
    return body as T;
  }
}

export const kilobytes = (bytes: number): string =>
  `${(bytes / 1000).toLocaleString('en', { maximumFractionDigits: bytes < 1e5 ? 1 : 0 })} KB`;

/** Why a request has failed, in plain words. */
export function reasonOf(error: unknown): string {
  const { status, code, body } = error as { status?: number; code?: string; body?: { error: string } };
  if (status === 422 && body) return body.error;
  if (status && status >= 400) return `The backend answered with an error (${status}).`;
  if (code === 'emptied') return (error as Error).message;
  if (code === 'closed') return 'The cache was cleared.';
  if (code === 'timeout') return 'The backend took too long.';
  if (code === 'bad-response') return 'The backend’s answer cannot be read.';
  return isOffline() ? 'You are offline.' : 'The backend cannot be reached.';
}

/** Says that a write is not `done`, or that nobody knows: one that has left may have arrived. */
export const failureOf = (error: unknown, done: string): string =>
  `${(error as { hasLeft?: boolean }).hasLeft ? `It is not known whether it was ${done}` : `Not ${done}`}. ${reasonOf(error)}`;
