// Embedded records against a plain model: whatever the order of replies, writes, deletions and reloads,
// each item ends as the backend would send it.

import { openCache, record, same, seeded, test } from '../kit.js';

const SEEDS = 60;
const ISSUES = [1, 2, 3, 4];

function backend() {
  const teams = new Map([1, 2].map((id) => [id, { id, title: 'new' }]));
  const users = new Map([1, 2, 3].map((id) => [id, { id, name: 'new', team: 1 + (id % 2) }]));
  const user = (id) => ({ ...users.get(id), team: teams.get(users.get(id).team) });
  // Each issue says something of its own about its members.
  const members = (id) => [...users.keys()].filter((own) => own !== id).map((own) => ({ ...user(own), role: id }));
  return { teams, users, user, issue: (id) => ({ id, members: members(id) }) };
}

async function run(seed) {
  const [random, model, name] = [seeded(seed), backend(), crypto.randomUUID()];
  const [hasSource, held, log] = [random.chance(60), [], []];
  /** A reply says what is true when it is asked for, and may land much later. */
  const source = (find) => (ids) => {
    const items = structuredClone(ids.flatMap((id) => find(+id) ?? []));
    return random.chance(40) && !model.isQuiet ? new Promise((resolve) => held.push(() => resolve(items))) : items;
  };
  const open = () => {
    const { cache, errors } = openCache({ name });
    const teams = cache.collection('teams', { items: hasSource ? source((id) => model.teams.get(id)) : undefined });
    const items = hasSource ? source((id) => model.users.has(id) && model.user(id)) : undefined;
    const users = cache.collection('users', { items, embeds: { team: teams } });
    const issues = cache.collection('issues', { items: source(model.issue), embeds: { members: users } });
    return { cache, errors, teams, users, issues, seen: [] };
  };
  let app = open();
  for (let step = 0; step < 14; step++) {
    const [id, team, value] = [random.pick(...model.users.keys()), random.pick(1, 2), `step ${step}`];
    const options = { useResult: random.pick(false, true, 'merge') };
    const rename = () => (
      (model.users.get(id).name = value),
      options.useResult === 'merge' ? { name: value } : model.user(id)
    );
    const steps = {
      watch: () => app.seen.push(record(app.issues.item(random.pick(...ISSUES)))),
      'watch more': () => app.seen.push(record(app.issues.byIds([random.pick(...ISSUES), random.pick(...ISSUES)]))),
      land: () => held.splice(random.below(held.length), 1)[0]?.(),
      rename: () => app.users.update(id, rename, { ...options, optimistic: (user) => ({ ...user, name: value }) }),
      move: () => app.users.update(id, () => ((model.users.get(id).team = team), model.user(id)), { useResult: true }),
      retitle: () => app.teams.update(team, () => model.teams.set(team, { id: team, title: value }).get(team), options),
      patch: () => (rename(), app.users.patch(id, { name: value })),
      invalidate: () => (rename(), app.users.invalidate(random.pick(id, undefined))),
      remove: () => model.users.size > 1 && app.users.remove(id, () => model.users.delete(id)),
      reload: async () => (await app.cache.close(), (app = open())),
    };
    log.push(random.pick(...Object.keys(steps)));
    await steps[log.at(-1)]();
    await app.cache.flush();
    for (const issue of app.seen.flat().flatMap(({ items }) => items))
      for (const { role } of issue.members) same(role, issue.id, `seed ${seed}: ${log}`);
  }
  model.isQuiet = true;
  held.forEach((land) => land());
  const { items, isStale } = await app.issues.byIds(ISSUES).settled();
  const expected = ISSUES.map(model.issue);
  same([items, isStale, app.errors], [expected, false, []], `seed ${seed}, source ${hasSource}: ${log}`);
  same(await app.issues.getMany(ISSUES), expected, `seed ${seed}: ${log}`);
  await app.cache.close();
}

for (let first = 0; first < SEEDS; first += 20) {
  test(`items with embedded records end as the backend would send them, from seed ${first}`, async () => {
    for (let seed = first; seed < first + 20; seed++) await run(seed);
  });
}
