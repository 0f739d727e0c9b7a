// Controls that more than one panel has.

import { useState } from 'react';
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

/** A line that screen readers announce, with a way to try again if there is one. */
export function Message({ text, onRetry }: { text: string; onRetry?: (() => unknown) | undefined }) {
  return (
    <p className="message" role="status">
      {text}
      {onRetry && (
        <button name="retry" onClick={() => void onRetry()}>
          Try again
        </button>
      )}
    </p>
  );
}

/** It shows what is being typed, and tells only of whole days. */
export function DayField({
  name,
  label,
  day,
  onChange,
}: {
  name: string;
  label: string;
  day: string;
  onChange: (day: string) => void;
}) {
  const [draft, setDraft] = useState<string>();
  return (
    <label>
      {label}
      <input
        type="date"
        name={name}
        min="1990-01-01"
        max="2099-12-31"
        required
        value={draft ?? day}
        onBlur={() => setDraft(undefined)}
        onChange={({ target: { value, validity } }) =>
          validity.valid ? (setDraft(undefined), onChange(value)) : setDraft(value)
        }
      />
    </label>
  );
}
