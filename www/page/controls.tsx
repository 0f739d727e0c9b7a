// Controls that more than one panel has.

import { useState } from 'react';
import type { Place } from './address.js';

export const SORT_LABELS = { votes: 'Votes', name: 'Name', released: 'First release' };
export const AREAS = {
  '': 'All',
  api: 'Web APIs',
  css: 'CSS',
  html: 'HTML',
  javascript: 'JavaScript',
  manifests: 'Manifests',
};

interface Placed<State = Place> {
  place: State;
  go: (place: State) => void;
}

/** Chooses one member of the address. */
export function Choice<State>({
  label,
  name,
  options,
  place,
  go,
}: Placed<State> & { label: string; name: keyof State & string; options: Record<string, string> }) {
  return (
    <label>
      {label}
      <select
        name={name}
        value={place[name] as string}
        onChange={({ target }) => go({ ...place, [name]: target.value, page: 1 })}
      >
        {Object.entries(options).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export const SearchField = <State extends { q: string }>({
  placeholder,
  place,
  go,
}: Placed<State> & { placeholder: string }) => (
  <input
    type="search"
    aria-label="Search"
    placeholder={placeholder}
    value={place.q}
    onChange={({ target }) => go({ ...place, q: target.value, page: 1 })}
  />
);

export const SearchControls = (placed: Placed) => (
  <>
    <Choice label="Sort" name="sort" options={SORT_LABELS} {...placed} />
    <Choice label="Area" name="area" options={AREAS} {...placed} />
    <SearchField placeholder="Search names" {...placed} />
  </>
);

export function Pager<State extends { page: number }>({ place, hasNext, go }: Placed<State> & { hasNext: boolean }) {
  const { page } = place;
  // `aria-disabled`, since a disabled button would drop the keyboard's focus.
  const button = (label: string, to: number, isOn: boolean) => (
    <button name={label} aria-disabled={!isOn} onClick={() => isOn && go({ ...place, page: to })}>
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
