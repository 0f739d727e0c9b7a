/** The version of the stored format. A database with a later one is left untouched. */
const FORMAT = 2;
export const STORE = 'records';

/** The name of a cache's database. In localStorage it is the key of a mark, which says that an engine has used it. */
export const nameOf = (cache: string): string => `pagefill:${cache}`;

/** Brings the records of an earlier format up to date. */
type Migrate = (store: IDBObjectStore) => Promise<void>;

/** The connection to a cache's database, which is opened when needed and again when lost. */
export class Database {
  #opening: Promise<IDBDatabase> | undefined;
  current: IDBDatabase | undefined;
  #onCreate!: () => void;
  /** Resolves if it turns out to be new, which is known well before it is open. */
  readonly created = new Promise<void>((resolve) => (this.#onCreate = resolve));

  /** The migration is in the engine's chunk, which `loadMigration` waits for. */
  constructor(
    private readonly name: string,
    private readonly loadMigration: () => Promise<Migrate>,
  ) {}

  /** A guess that takes no wait. If it is wrong, that costs a request. */
  seemsEmpty(): boolean {
    try {
      return !localStorage.getItem(nameOf(this.name));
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
      const request = indexedDB.open(nameOf(this.name), FORMAT);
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
          resolve(this.loadMigration().then((migrate) => this.#connect(opened, migrate)));
        }
      };
      request.onerror = (event) => {
        event.preventDefault();
        reject(request.error!);
      };
      request.onsuccess = () => (opened(request.result), resolve(request.result));
    });
  }

  close(): void {
    this.current?.close();
    this.current = this.#opening = undefined;
  }
}
