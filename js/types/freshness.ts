/** The options that a cache, a collection and a list all take. Times are milliseconds. */
export interface Freshness {
  /** An older copy is shown at once, and refreshed behind the screen: 5 minutes by default. */
  staleTime?: number;
  /** An older copy is not shown: 7 days by default. */
  maxAge?: number;
  /** A key is refreshed by age at most this often: 5 seconds by default. */
  minRefreshInterval?: number;
  /** Polls what is watched while the page is visible. Off by default. */
  refetchInterval?: number | false;
  /** `false` keeps the data in memory only. */
  persist?: boolean;
  /** How many further pages a complete view loads behind the screen, up to 100. None by default. */
  readAhead?: number;
}
