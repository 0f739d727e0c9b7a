import type { Scope } from '../base/scope.js';
import type { FollowOptions, StreamStatus } from '../types/index.js';

/** Tells the app how a change stream stands. Only the leader's tab knows that, so it tells the others. */
export class StatusRelay {
  private status: StreamStatus | undefined;
  private isLeading = false;
  private readonly channel: BroadcastChannel | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly stream: FollowOptions,
    isShared: boolean,
    private readonly onOpen: () => void,
  ) {
    this.tell('connecting');
    this.channel = isShared && scope.channel ? new BroadcastChannel(`${scope.key}${stream.url} status`) : undefined;
    this.channel?.addEventListener('message', ({ data }: MessageEvent<StreamStatus | 'joins'>) => {
      if (this.isLeading) return data === 'joins' && this.channel!.postMessage(this.status);
      if (data !== 'joins') this.tell(data);
    });
    this.channel?.postMessage('joins');
  }

  private tell(status: StreamStatus): void {
    const { notifier } = this.scope.shared;
    if (status === this.status) return;
    this.status = status;
    if (status === 'open') this.onOpen();
    notifier.later(() => this.stream.onStatus?.(status));
    queueMicrotask(() => notifier.notify());
  }

  /** Sets the status of the connection, which this tab has until it is `leading` no more. */
  set(status: StreamStatus, leading: AbortSignal): void {
    if (leading.aborted) return;
    if (!this.isLeading) leading.addEventListener('abort', () => (this.isLeading = false));
    this.isLeading = true;
    this.tell(status);
    this.channel?.postMessage(status);
  }

  /** This tab follows no more. */
  close(): void {
    this.channel?.close();
    this.tell('closed');
  }
}
