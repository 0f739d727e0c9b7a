/** The version of the stored format. A database with a later one is left untouched. */
const FORMAT = 2;
export const STORE = 'records';

/** The name of a cache's database. In localStorage it is the key of a mark, which says that an engine has used it. */
export const nameOf = (cache: string): string => `pagefill:${cache}`;

/** What a record holds beside its key and its rank. */
export interface Stored {
  head: string;
  body: string;
}

/** Brings the records of an earlier format up to date. */
type Migrate = (store: IDBObjectStore) => Promise<void>;

/** The connection to a cache's database, which is opened when needed and again when lost. */
export class Database {
  #opening: Promise<IDBDatabase> | undefined;
  current: IDBDatabase | undefined;
  #onCreate!: () => void;
  /** Resolves if it turns out to be new, which is known well before it is open. */
  readonly created = new Promise<void>((resolve) => (this.#onCreate = resolve));
  readonly #name;
  readonly #loadMigration;

  /** The migration is in the engine's chunk, which `loadMigration` waits for. */
  constructor(name: string, loadMigration: () => Promise<Migrate>) {
    this.#name = name;
    this.#loadMigration = loadMigration;
  }

  /** A guess that takes no wait. If it is wrong, that costs a request. */
  seemsEmpty(): boolean {
    try {
      return !localStorage.getItem(nameOf(this.#name));
    } catch {
      return false;
    }
  }

  open(): Promise<IDBDatabase> {
    if (this.#opening) return this.#opening;
    const opening: Promise<IDBDatabase> = (this.#opening = this.#connect((database) => {
      database.onclose = database.onversionchange = () => database === this.current && this.close();
      if (opening === this.#opening) this.current = database;
      else database.close();
    }));
    opening.catch(() => opening === this.#opening && this.close());
    return opening;
  }

  #connect(opened: (database: IDBDatabase) => void, migrate?: Migrate): Promise<IDBDatabase> {
    return new Promise((resolve, reject) => {
      const request = indexedDB.open(nameOf(this.#name), FORMAT);
      request.onupgradeneeded = ({ oldVersion }) => {
        const transaction = request.transaction!;
        if (!oldVersion) {
          request.result.createObjectStore(STORE, { keyPath: 'key' }).createIndex('rank', 'rank');
          this.#onCreate();
        } else if (migrate) {
          migrate(transaction.objectStore(STORE))
            .catch(() => transaction.abort())
            .catch(() => {});
        } else {
          transaction.abort();
          resolve(this.#loadMigration().then((migrate) => this.#connect(opened, migrate)));
        }
      };
      request.onerror = (event) => {
        event.preventDefault();
        reject(request.error!);
      };
      request.onsuccess = () => (opened(request.result), resolve(request.result));
    });
  }

  /**
   * Replaces a record that is never evicted with what `change` gives for it, if anything. A transaction
   * that may write holds up all reads, so it first looks whether it needs one.
   */
  async update(key: string, change: (old?: Stored) => Stored | undefined): Promise<void> {
    for (const mode of ['readonly', 'readwrite'] as const) {
      const transaction = (await this.open()).transaction(STORE, mode);
      const store = transaction.objectStore(STORE);
      const request = store.get(key) as IDBRequest<Stored | undefined>;
      let next: Stored | undefined;
      await new Promise((resolve, reject) => {
        [transaction.oncomplete, transaction.onabort] = [resolve, reject];
        transaction.db.addEventListener('close', reject);
        request.onsuccess = () => {
          next = change(request.result);
          if (next && mode === 'readwrite') store.put({ key, rank: 0, ...next });
          transaction.commit();
        };
      });
      if (!next) return;
    }
  }

  close(): void {
    this.current?.close();
    this.current = this.#opening = undefined;
  }
}
