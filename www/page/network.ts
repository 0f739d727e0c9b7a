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
    this.bytes += Number(response.headers.get('content-length'));
    return response;
  };

  async json<T>(url: string, init?: RequestInit): Promise<T> {
    const response = await this.fetch(new Request(url, { cache: 'no-store', ...init }));
    if (!response.ok) throw new Error(`status ${response.status}`);
    return (await response.json()) as T;
  }
}

export const kilobytes = (bytes: number): string =>
  `${(bytes / 1000).toLocaleString('en', { maximumFractionDigits: bytes < 1e5 ? 1 : 0 })} KB`;
