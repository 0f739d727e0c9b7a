// Until the engine runs, pagefill is a plain client. This part of it is in the entry, and sends the requests for pages.
// The rest is in `client/`, a small chunk that loads while the first of them are under way.

import { type Cell, Rows } from '../base/rows.js';
import type { EarlyRequest, Spec } from '../base/spec.js';
import { type Callable, callOutcome, fetchOutcome, keyOfCall, keyOfRequest, makeRequest } from '../base/transport.js';
import type * as Chunk from './client/index.js';
import type { EarlyScope, Preview } from './client/preview.js';
import { type Pager, startPaging } from './pager.js';
import { fill, type Http } from './request.js';
import { need, needUnderstood } from './understood.js';

export type ClientChunk = typeof Chunk;

export class HeadStart {
  /** What it has sent. */
  readonly requests: EarlyRequest[] = [];
  /** The items that it has shown, by their JSON, so that each is parsed once. */
  readonly cells = new Map<string, Cell>();
  /** Whether it has seen that nothing is stored for the scope. */
  isDiskEmpty = false;
  client: Chunk.Client | undefined;
  readonly loading: Promise<Chunk.Client>;
  /** It shows and sends nothing more once the engine runs. */
  isStopped = false;
  readonly fill = fill;
  readonly #pages = new Map<string, EarlyRequest>();
  readonly #scope: EarlyScope;
  readonly #onPage;

  /** `onPage` hears of each request for a page as it is sent. */
  constructor(scope: EarlyScope, chunk: Promise<ClientChunk> | ClientChunk, onPage: (request: EarlyRequest) => void) {
    this.#scope = scope;
    this.#onPage = onPage;
    this.loading = Promise.resolve(chunk).then(({ Client }) => (this.client = new Client(this, scope, Rows)));
    // Without it, every view is left to the engine.
    this.loading.catch(() => {});
  }

  stop(): this {
    this.isStopped = true;
    return this;
  }

  /** Stops, and takes back what it has sent. */
  abort(): void {
    for (const { controller } of this.stop().requests.splice(0)) controller.abort();
  }

  /** Something has changed, so no later view is given an earlier page. */
  forgetPages(): void {
    this.#pages.clear();
    this.client?.forgetPages();
  }

  /**
   * Calls `present` with a view's rows as they come. A feed has been asked for `depth` rows.
   * Resolves once it has shown them all, and rejects where it leaves the view to the engine.
   */
  async show(spec: Spec, depth: number, present: (preview: Preview) => void): Promise<void> {
    const { shared, database } = this.#scope;
    const collection = shared.catalog.find(spec.collection)!;
    const list = spec.list ? shared.catalog.find(spec.collection, spec.list) : undefined;
    needUnderstood(collection.options);
    let pager: Pager | undefined;
    const page = (anchor?: Parameters<typeof startPaging>[3]) =>
      (pager ??= startPaging(spec, list!, (what, argument) => this.#askPage(spec, what, argument), anchor));
    // Where nothing can be stored, as on a first visit, the request does not wait for the chunk.
    const persists = list?.options.persist ?? collection.options.persist ?? shared.options.persist ?? true;
    if (
      list &&
      (spec.around ?? spec.maxRows) === undefined &&
      !this.client &&
      (!database || !persists || database.seemsEmpty())
    )
      page();
    await (this.client ?? (await this.loading)).show({ spec, depth, collection, list, page, present });
  }

  #askPage({ collection, list, query }: Spec, what: Http | Callable, argument: object) {
    const request = this.prepare(what, argument, query!.params);
    // Two sources may be called with the same argument.
    const key = JSON.stringify([collection, list]) + request.key;
    if (!this.#pages.has(key)) this.#onPage(this.#pages.set(key, request.send()).get(key)!);
    return this.#pages.get(key)!.ended;
  }

  /** Makes a request, or the call of a source. Gives its key, and what sends it. */
  prepare(what: Http | Callable, argument: object, params?: object) {
    const controller = new AbortController();
    const { signal } = controller;
    const request =
      typeof what === 'function' ? undefined : makeRequest(this.#scope.shared.options, what.url, { ...what, signal });
    const key = request ? keyOfRequest(request, (what as Http).body) : keyOfCall(argument, params);
    const send = () => {
      need(!this.isStopped);
      const ended = request
        ? fetchOutcome(() => this.#scope.send(request))
        : callOutcome(what as Callable, argument, params, signal);
      const sent: EarlyRequest = {
        key,
        source: request ? undefined : what,
        controller,
        url: request?.url,
        sentAt: Date.now(),
        ended,
      };
      void ended.then((outcome) => (sent.outcome = outcome));
      this.requests.push(sent);
      return sent;
    };
    return { key, send };
  }
}
