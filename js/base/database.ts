/** The version of the stored format. A database with a later one is left untouched. */
const FORMAT = 1;
export const STORE = 'records';

/** The connection to a cache's database, which is opened when needed and again when lost. */
export class Database {
  #opening: Promise<IDBDatabase> | undefined;
  current: IDBDatabase | undefined;
  #onCreate!: () => void;
  /** Resolves if it turns out to be new, which is known well before it is open. */
  readonly created = new Promise<void>((resolve) => (this.#onCreate = resolve));

  constructor(private readonly name: string) {}

  open(): Promise<IDBDatabase> {
    if (this.#opening) return this.#opening;
    const opening = (this.#opening = new Promise((resolve, reject) => {
      const request = indexedDB.open(`pagefill:${this.name}`, FORMAT);
      request.onupgradeneeded = () => {
        request.result.createObjectStore(STORE, { keyPath: 'key' }).createIndex('rank', 'rank');
        this.#onCreate();
      };
      request.onerror = (event) => {
        event.preventDefault();
        reject(request.error!);
      };
      request.onsuccess = () => {
        const database = request.result;
        database.onclose = database.onversionchange = () => database === this.current && this.close();
        if (opening === this.#opening) this.current = database;
        else database.close();
        resolve(database);
      };
    }));
    opening.catch(() => opening === this.#opening && this.close());
    return opening;
  }

  close(): void {
    this.current?.close();
    this.current = this.#opening = undefined;
  }
}
