// Columns by the team of a card's embedded assignee, in two tabs, while many things happen at once. No card
// is ever in two columns, or in one that it contradicts, and at rest each column is the backend's.
// `tests/native/boards.rs` does the same for plain fields, with far more seeds.

import { defer, ids, openCache, range, same, seeded, test } from '../kit.js';

const [CARDS, USERS, TEAMS, SIZE] = [range(1, 9), [1, 2, 3], ['a', 'b'], 4];

/** It answers at once, and `land` decides when each answer arrives. */
class Backend {
  teams = new Map(USERS.map((id) => [id, TEAMS[id % 2]]));
  assignees = new Map(CARDS.map((id) => [id, 1 + (id % 3)]));
  flying = [];
  isOffline = false;
  isHolding = true;

  user = (id) => ({ id, team: this.teams.get(id) });
  card = (id) => ({ id, assignee: this.user(this.assignees.get(id)) });
  column = (team) => CARDS.filter((id) => this.card(id).assignee.team === team);

  async answer(task) {
    if (this.isOffline) throw new TypeError('offline');
    const answer = task();
    if (this.isHolding) await new Promise((resolve) => this.flying.push(resolve));
    return answer;
  }

  land = (index) => this.flying.splice(index, 1)[0]?.();

  fetch = ({ url }) => {
    const { pathname, searchParams } = new URL(url);
    const { ids, team, offset, limit } = Object.fromEntries(searchParams);
    const page = (row) => ({
      rows: this.column(team)
        .slice(+offset, +offset + +limit)
        .map(row),
      total: this.column(team).length,
    });
    const routes = {
      '/cards': () => ids.split(',').map((id) => this.card(+id)),
      '/users': () => ids.split(',').map((id) => this.user(+id)),
      '/ids': () => page((id) => id),
      '/pages': () => page(this.card),
    };
    return this.answer(() => Response.json(routes[pathname]()));
  };
}

function open(name, backend, source, faults) {
  const { cache, errors } = openCache({ name, fetch: backend.fetch, minRefreshInterval: 0 });
  const users = cache.collection('users', { items: { url: '/users?ids={ids}' } });
  const cards = cache.collection('cards', { items: { url: '/cards?ids={ids}' }, embeds: { assignee: users } });
  const list = cards.list('column', {
    [source]: { url: `/${source}?team={team}&offset={offset}&limit={limit}`, path: 'rows', total: 'total' },
    rule: ({ team }) => ({ where: { 'assignee.team': team }, orderBy: [{ id: 'asc' }] }),
  });
  const columns = TEAMS.map((team) => list.page({ team }, { size: SIZE }));
  const check = () => {
    const shown = columns.map((column) => column.getSnapshot().items);
    for (const [at, items] of shown.entries()) {
      for (const { id, assignee } of items) {
        if (assignee.team !== TEAMS[at]) faults.push(`card ${id} of team ${assignee.team} is in ${TEAMS[at]}`);
        if (at && shown[0].some((other) => other.id === id)) faults.push(`card ${id} is in two columns`);
      }
    }
  };
  const stops = columns.map((column) => column.subscribe(check));
  return { cache, errors, users, cards, columns, stop: () => stops.forEach((stop) => stop()) };
}

async function run(seed) {
  const [random, backend, name, faults, log, writes] = [seeded(seed), new Backend(), crypto.randomUUID(), [], [], []];
  const source = random.pick('ids', 'pages');
  const tabs = [0, 1].map(() => open(name, backend, source, faults));
  // In the other runs, nothing calls for a last refresh, which would heal what went wrong.
  const isHarsh = seed % 2 === 1;
  defer(() => backend.flying.splice(0).forEach((land) => land()));
  await Promise.all(tabs.map(({ cache }) => cache.ready));
  for (let step = 0; step < 40; step++) {
    const [at, id, user, team] = [random.below(2), random.pick(...CARDS), random.pick(...USERS), random.pick(...TEAMS)];
    const { cache, cards, users, columns, stop } = tabs[at];
    const setTeam = () => (backend.teams.set(user, team), backend.user(user));
    const assign = () => (backend.assignees.set(id, user), backend.card(id));
    const write = (collection, id, task, fields) => {
      const options = { optimistic: (item) => ({ ...item, ...fields }), useResult: random.chance(70) };
      writes.push(collection.update(id, () => backend.answer(task), options).catch(() => {}));
    };
    const steps = {
      assign: () => write(cards, id, assign, { assignee: backend.user(user) }),
      'change a team': () => write(users, user, setTeam, { team }),
      'push a user': () => void cache.apply({ op: 'put', collection: 'users', item: setTeam() }),
      'push a card': () => void cache.apply({ op: 'put', collection: 'cards', item: assign() }),
      refresh: () => void random.pick(...columns).refresh(),
      reload: () => (stop(), writes.push(cache.close()), (tabs[at] = open(name, backend, source, faults))),
      ...(isHarsh && {
        'another assigns': assign,
        'another changes a team': setTeam,
        offline: () => (backend.isOffline = random.chance(40)),
      }),
    };
    log.push(random.chance(60) ? 'land' : random.pick(...Object.keys(steps)));
    if (log.at(-1) === 'land') backend.land(random.below(backend.flying.length));
    else steps[log.at(-1)]();
    await tabs[at].cache.flush();
  }
  Object.assign(backend, { isOffline: false, isHolding: false });
  while (backend.flying.length) backend.land(0);
  await Promise.all(writes);
  if (isHarsh) await tabs[0].cache.apply([{ op: 'reset' }]);
  // A tab hears of the other's changes from the disk, at the latest.
  for (const { cache, users } of [...tabs, ...tabs]) await users.invalidate([]).then(cache.flush);
  for (const { columns, errors } of tabs) {
    // What one column fetches may send the other to the backend again.
    do await Promise.all(columns.map((column) => column.settled()));
    while (columns.some((column) => column.getSnapshot().isFetching));
    const got = columns.map((column) => [ids(column), column.getSnapshot().total]);
    const wanted = TEAMS.map(backend.column).map((all) => [all.slice(0, SIZE), all.length]);
    const wrong = errors.filter(({ message }) => message.includes('is wrong')).map(({ message }) => message);
    same([faults, got, wrong], [[], wanted, []], `seed ${seed}, ${source}: ${log.filter((step) => step !== 'land')}`);
  }
  await Promise.all(tabs.map(({ cache, stop }) => (stop(), cache.close())));
}

for (let first = 0; first < 60; first += 15) {
  test(`no card is in a wrong column, whatever becomes of the record that it embeds, from seed ${first}`, async () => {
    for (let seed = first; seed < first + 15; seed++) await run(seed);
  });
}
