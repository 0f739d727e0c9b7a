// Controls that more than one panel has.

import { type Search, type Sort, SORTS } from '../feature.js';

const LABELS = { votes: 'Votes', name: 'Name', released: 'First release' };

export function SearchControls({ search, onChange }: { search: Search; onChange: (search: Search) => void }) {
  return (
    <>
      <label>
        Sort
        <select
          name="sort"
          value={search.sort}
          onChange={({ target }) => onChange({ ...search, sort: target.value as Sort })}
        >
          {SORTS.map((sort) => (
            <option key={sort} value={sort}>
              {LABELS[sort]}
            </option>
          ))}
        </select>
      </label>
      <input
        type="search"
        aria-label="Search"
        placeholder="Search names"
        value={search.q}
        onChange={({ target }) => onChange({ ...search, q: target.value })}
      />
    </>
  );
}

export function Pager({
  page,
  hasNext,
  onChange,
}: {
  page: number;
  hasNext: boolean;
  onChange: (page: number) => void;
}) {
  // `aria-disabled`, since a disabled button would drop the keyboard's focus.
  const button = (label: string, to: number, isOn: boolean) => (
    <button name={label} aria-disabled={!isOn} onClick={() => isOn && onChange(to)}>
      {label}
    </button>
  );
  return (
    <span className="pager">
      {button('Previous', page - 1, page > 1)} <span>Page {page}</span> {button('Next', page + 1, hasNext)}
    </span>
  );
}
