// A table that is updated in place, so that its buttons keep the focus, and a click that has begun.

export const MAX_ROWS = 100;

export interface Line {
  key: string;
  cells: string[];
  /** Makes the button of its last cell, once. */
  action?: () => Node;
}

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: object,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Table {
  readonly element: HTMLElement;
  readonly #heading = element('h2', {});
  readonly #body = element('tbody', {});
  readonly #rows = new Map<string, HTMLTableRowElement>();

  constructor(
    private readonly title: string,
    head: string[],
  ) {
    const names = element('thead', {}, element('tr', {}, ...head.map((name) => element('th', {}, name))));
    this.element = element(
      'section',
      {},
      this.#heading,
      element('div', { tabIndex: 0 }, element('table', {}, names, this.#body)),
    );
  }

  /** A row stays where it is for as long as it is among the first lines. New ones go on top. */
  show(all: Line[]): void {
    this.#heading.textContent = `${this.title} (${all.length > MAX_ROWS ? `${MAX_ROWS} of ` : ''}${all.length})`;
    // No row comes or goes under the pointer or the keyboard.
    const isInUse = this.#body.querySelector('button:is(:hover, :focus-visible)');
    const lines = isInUse ? all.filter(({ key }) => this.#rows.has(key)) : all.slice(0, MAX_ROWS);
    const keys = new Set(lines.map(({ key }) => key));
    for (const [key, row] of this.#rows) if (!isInUse && !keys.has(key) && this.#rows.delete(key)) row.remove();
    for (const line of lines.reverse()) {
      const { cells } = this.#rows.get(line.key) ?? this.#add(line);
      line.cells.forEach(
        (text, index) =>
          cells[index]!.title !== text && Object.assign(cells[index]!, { title: text, textContent: text }),
      );
    }
  }

  #add({ key, cells, action }: Line): HTMLTableRowElement {
    const row = element('tr', {}, ...cells.map(() => element('td', {})));
    if (action) row.append(element('td', {}, action()));
    this.#rows.set(key, row);
    this.#body.prepend(row);
    return row;
  }
}
