// The demo's line to its backend: it adds latency, can be cut, and counts the bytes that arrive.

let cut = new AbortController();

export const network = {
  latency: 100,
  setOffline(isOffline: boolean): void {
    if (isOffline) return cut.abort(new TypeError('the demo is switched offline'));
    cut = new AbortController();
    dispatchEvent(new Event('online'));
  },
};

/** A `fetch` that counts the bytes of its replies, as they came: in gzip. */
export class Meter {
  bytes = 0;

  readonly fetch = async (request: Request): Promise<Response> => {
    request.headers.set('x-latency', String(network.latency));
    const response = await fetch(request, { signal: AbortSignal.any([request.signal, cut.signal]) });
    const length = response.headers.get('content-length');
    this.bytes += Number(length);
    if (length || !response.body) return response;
    // The change stream has no length, so it is counted as it comes.
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, next) => ((this.bytes += chunk.length), next.enqueue(chunk)),
    });
    return new Response(response.body.pipeThrough(counter), response);
  };

  async json<T>(url: string, init?: RequestInit): Promise<T> {
    const response = await this.fetch(new Request(url, { cache: 'no-store', ...init }));
    const { ok, status } = response;
    if (!ok)
      throw Object.assign(new Error(`status ${status}`), {
        status,
        body: (await response.json().catch(() => {})) as unknown,
      });
    return (await response.json()) as T;
  }
}

export const kilobytes = (bytes: number): string =>
  `${(bytes / 1000).toLocaleString('en', { maximumFractionDigits: bytes < 1e5 ? 1 : 0 })} KB`;

/** Why a request has failed, in plain words. */
export function reasonOf(error: unknown): string {
  const { status, code, body } = error as { status?: number; code?: string; body?: { error: string } };
  if (status === 422 && body) return body.error;
  if (status && status >= 400) return `The backend answered with an error (${status}).`;
  if (code === 'timeout') return 'The backend took too long.';
  return !code || code === 'network' || code === 'wasm' ? 'You are offline.' : 'The backend’s answer cannot be read.';
}
