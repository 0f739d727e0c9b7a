export interface ServerEvent {
  name: string;
  data: string;
}

/** Reads a stream of server-sent events, as the HTML standard lays it out. */
export class EventParser {
  /** The ID of the last whole event. */
  id: string;
  /** How long the server wants a client to wait before it reconnects. */
  retry: number | undefined;
  /** Whether any line so far is one that only such a stream has. */
  hasSeenField = false;
  private name = '';
  private nextId: string;
  private line = '';
  private data: string[] = [];
  private dataLength = 0;
  private afterReturn = false;

  constructor(id: string) {
    this.id = this.nextId = id;
  }

  /** The length of the event that is not yet whole. */
  get pending(): number {
    return this.line.length + this.dataLength;
  }

  /** Takes the next piece of the stream, and gives the events that it completes. */
  take(text: string): ServerEvent[] {
    const events: ServerEvent[] = [];
    const lines = (this.afterReturn ? text.replace(/^\n/, '') : text).split(/\r\n|\r|\n/);
    if (text) this.afterReturn = text.endsWith('\r');
    lines[0] = this.line + lines[0];
    this.line = lines.pop()!;
    for (const line of lines) {
      const [, field, value = ''] = /^([^:]*)(?:: ?(.*))?/s.exec(line)!;
      this.hasSeenField ||= /^(data|id|event|retry|):/.test(line);
      if (!line) {
        if (this.dataLength > this.data.length)
          events.push({ name: this.name || 'message', data: this.data.join('\n') });
        [this.id, this.name, this.data, this.dataLength] = [this.nextId, '', [], 0];
      } else if (field === 'data') {
        this.data.push(value);
        this.dataLength += value.length + 1;
      } else if (field === 'id' && !value.includes('\0')) this.nextId = value;
      else if (field === 'event') this.name = value;
      else if (field === 'retry' && /^\d+$/.test(value)) this.retry = +value;
    }
    return events;
  }
}
