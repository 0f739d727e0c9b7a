/** The kind of a {@link PagefillError}. */
export type ErrorCode =
  'config' | 'network' | 'timeout' | 'http' | 'bad-response' | 'storage' | 'limit' | 'closed' | 'wasm';

/** Every error that pagefill throws, rejects with or reports. */
export class PagefillError extends Error {
  override readonly name = 'PagefillError';
  /** What kind of thing went wrong. */
  declare readonly code: ErrorCode;
  /** The HTTP status, if there was a reply. */
  declare readonly status: number | undefined;
  /** The URL that was asked for, if any. */
  declare readonly url: string | undefined;

  /** The JSON of the reply that failed, or else its text. Of a reply above 65,536 characters, the start of its text. */
  declare readonly body: unknown;

  constructor(
    code: ErrorCode,
    message: string,
    details: { status?: number; url?: string; cause?: unknown; body?: unknown } = {},
  ) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.status = details.status;
    this.url = details.url;
    this.body = details.body;
  }
}
